"""Why no forms exist: the constraints that clash, and the items that would have to be written."""

from collections import Counter
from contextlib import suppress
from itertools import product

import numpy as np

from medlex.audit.balance.measures import GENDERS
from medlex.audit.balance.targets import bands_of, target_columns
from medlex.audit.forms.blueprint import Groups, Rule
from medlex.audit.forms.model import Bank, Model
from medlex.audit.forms.placing import NewItems, place
from medlex.audit.forms.problem import Commission, Constraint, FormItem
from medlex.audit.forms.program import Clock, OutOfTimeError
from medlex.text.patients import AGE_BANDS

_UNLISTED = "not in the blueprint"


def clash(bank: Bank, clock: Clock, is_curable: bool) -> tuple[Constraint, ...]:
    """Return a minimal set of constraints that cannot all be met. Together, the bank's must be known to fail.

    A bank can have several such sets. Unless new items cure them all, look among those that no new item would cure,
    since the user must relax one of these in any case.
    """
    suspects = bank.constraints if is_curable else _fewest_that_fail(bank, bank.constraints, clock, new_items=True)
    return tuple(_fewest_that_fail(bank, suspects, clock, new_items=False))


def _fewest_that_fail(bank: Bank, failing: list[Constraint], clock: Clock, new_items: bool) -> list[Constraint]:
    """Apply Junker's QuickXplain. A constraint is dropped only on proof that the rest still fail."""

    def fails(constraints: list[Constraint]) -> bool:
        model = bank.model(constraints)
        new = _new_items(model, _dimensions(bank)) if new_items else None
        with suppress(OutOfTimeError):
            return not clock.ran_out and place(model, clock, new) is None
        return False

    def needed(kept: list[Constraint], candidates: list[Constraint], has_grown: bool) -> list[Constraint]:
        if has_grown and fails(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = needed(kept + first, second, True)
        return needed(kept + of_second, first, bool(of_second)) + of_second

    return needed([], failing, True)


def commissions(bank: Bank, model: Model, clock: Clock) -> tuple[Commission, ...]:
    """Return the fewest new items with which the model can be met, the largest order first.

    A new item may combine any groups, so each form only needs to know how many have each group of each attribute.
    """
    dimensions = _dimensions(bank)
    placement = None
    with suppress(OutOfTimeError):
        placement = place(model, clock, _new_items(model, dimensions))
    orders: Counter[tuple[tuple[str, str], ...]] = Counter()
    for total, *counts in placement.new.tolist() if placement else ():
        left = iter(counts)
        columns = [[kind for kind in kinds for _ in range(next(left))] for kinds in dimensions.values()]
        orders.update(tuple(pair for column in columns for pair in column[item].items()) for item in range(total))
    ranked = sorted(orders.items(), key=lambda order: (-order[1], order[0]))
    return tuple(Commission(items, dict(groups)) for groups, items in ranked)


def _dimension(rule: Rule) -> str:
    """Name what a rule looks at. Gender and age are one dimension, since a rule can be about both."""
    return "gender" if rule.attribute == "age" else rule.attribute


def _dimensions(bank: Bank) -> dict[str, list[dict[str, str]]]:
    """Return, for each dimension, the kinds of new item that the rules can tell apart."""
    columns, listed = target_columns(bank.problem.blueprint), {}
    for name in dict.fromkeys(rule.attribute for rule in bank.rules):
        listed[name] = [group for rule in bank.rules if rule.attribute == name for group in rule.groups]
    kinds = {
        name: [
            *([] if name in columns else [{}]),
            *({name: group} for group in [*groups, _UNLISTED]),
        ]
        for name, groups in listed.items()
        if name not in ("gender", "age")
    }
    ages = [] if any(rule.within for rule in bank.rules) else listed.get("age", [])
    ages = [*ages, *(band for band in AGE_BANDS if not any(band in bands_of(group) for group in ages))]
    genders = dict.fromkeys([*GENDERS, *listed.get("gender", [])])
    if "gender" in listed or "age" in listed:
        pairs = product(["", *genders], ["", *ages])
        kinds["gender"] = [
            {name: group for name, group in (("gender", gender), ("age", age)) if group} for gender, age in pairs
        ]
    return kinds


def _new_items(model: Model, dimensions: dict[str, list[dict[str, str]]]) -> NewItems:
    """Return a variable for a form's number of new items, and one for each kind.

    Plainer kinds cost a little less, so an order names a group of the blueprint only where that group is needed.
    """
    kinds = [{}, *(kind for kinds in dimensions.values() for kind in kinds)]
    names = np.array(["", *(name for name, kinds in dimensions.items() for _ in kinds)])
    groups, is_total = Groups([FormItem("", kind) for kind in kinds]), names == ""
    terms = np.column_stack([is_total, *(rule.terms(groups) * (names == _dimension(rule)) for rule in model.rules)])
    ties = np.array([(names == name).astype(int) - is_total for name in dimensions], int).reshape(-1, len(kinds))
    details = [sum(1 if group == _UNLISTED else 2 for group in kind.values()) for kind in kinds]
    most_detail = 2 * (len(dimensions) + 1) * model.forms * model.bounds[0, 1]
    return NewItems(terms.astype(int), is_total * (most_detail + 1.0) + details, ties)
