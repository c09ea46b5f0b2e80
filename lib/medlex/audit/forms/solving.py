"""Assembling forms: the quick way first, the exact search if that fails, and the reasons if there are no forms."""

from statistics import fmean

from medlex.audit.forms.aims import Aims
from medlex.audit.forms.blueprint import Groups, quota_counts
from medlex.audit.forms.clashes import clash, commissions
from medlex.audit.forms.evening import Evener
from medlex.audit.forms.model import Bank
from medlex.audit.forms.placing import place
from medlex.audit.forms.problem import Assembly, Form, Problem, Refusal
from medlex.audit.forms.program import Clock, OutOfTimeError
from medlex.core.arrays import Ints
from medlex.core.errors import MedlexError


def assemble_forms(problem: Problem) -> Assembly | Refusal:
    """Return even forms that meet every constraint, or the proof that no forms do.

    If the time runs out before either is found, raise a `MedlexError` that says so.
    """
    clock, bank = Clock(problem.seconds), Bank.of(problem)
    model = bank.model(bank.constraints)
    aims = Aims.of(bank, model)
    evener = Evener(model, aims, bank.groups, clock)
    try:
        forms = evener.dealt()
        if forms is None and (placement := place(model, clock)):
            forms = evener.improved(placement.forms)
    except OutOfTimeError:
        raise MedlexError(
            f"The search stopped after {problem.seconds:g} seconds, before it knew whether the blueprint can be met.",
            "Allow it more time, or ask for fewer forms.",
        ) from None
    if forms is None:
        orders = commissions(bank, model, clock)
        return Refusal(clash(bank, clock, is_curable=bool(orders)), orders, clock.ran_out)
    if len(problem.items) < 2 * problem.forms * problem.length:
        # With few items to spare, a form can only improve by trading with another.
        forms = evener.traded(forms)
    return Assembly(tuple(_form(bank, aims, model.items_of(form)) for form in forms), clock.ran_out)


def _form(bank: Bank, aims: Aims, rows: Ints) -> Form:
    items = sorted((bank.groups.items[row] for row in rows), key=lambda item: item.id)
    first_of_set = {item.item_set: item.id for item in reversed(items) if item.item_set}
    items.sort(key=lambda item: first_of_set.get(item.item_set or "", item.id))
    known = [item.difficulty for item in items if item.difficulty is not None]
    counts = quota_counts(bank.rules, bank.problem.blueprint, Groups(items))
    return Form(tuple(item.id for item in items), counts, aims.gaps(rows), fmean(known) if known else None)
