"""What an audit could not test, and why."""

import re
from collections.abc import Iterator, Mapping

from medlex.audit.attributes import MOST_GROUPS, Attribute, known_patients, too_small
from medlex.audit.bank import Bank
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.settings import AuditSettings
from medlex.audit.stem_attributes import NOT_STATED
from medlex.audit.summary import NotTested

_ENGLISH = re.compile(r"\b(?:the|and|with|of|is|has|which|what|for|she|his|year-old|yo)\b", re.IGNORECASE)
_GROUPS_NAMED = 4


def not_tested(bank: Bank, tests: Mapping[str, AttributeTests], settings: AuditSettings) -> list[NotTested]:
    found = []
    foreign = sum(not _ENGLISH.search(stem) for stem in bank.stems)
    language = f"{foreign:,} of the {len(bank.stems):,} stems do not seem to be in English, the only language read"
    mostly_foreign = 2 * foreign > len(bank.stems)
    if too_small(bank, settings):
        reason = (
            f"{known_patients(bank):,} of the {len(bank.items):,} items have a patient whose gender or age is known, "
            f"and {settings.min_bank} are needed"
        )
        reason += f"; {language}" if mostly_foreign else ""
        return [_entry(name, [], reason) for name in tests]
    if mostly_foreign:
        found.append(_entry("social wording", [], language))
    for name, tested in tests.items():
        found += (_entry(name, groups, reason) for groups, reason in _reasons(tested, settings.findings.min_group))
    return found


def _reasons(tests: AttributeTests, fewest: int) -> Iterator[tuple[list[str], str]]:
    """Yield the groups that were not tested and why. An empty list stands for the whole attribute."""
    attribute = tests.attribute
    stated = [group for group in attribute.sizes if group != NOT_STATED]
    if not stated:
        yield [], "no item gives it"
    elif len(attribute.sizes) == 1:
        yield [], f"every item that gives it is of one group: {_sizes(attribute, stated)}"
    elif not attribute.groups:
        yield [], f"a group and the rest each need {fewest} items, and there are {_sizes(attribute, stated)}"
    elif not tests.associations.tests:
        yield [], "too few items on the same topic are of different groups for any wording to stand out"
    elif left := [group for group in stated if group not in attribute.groups]:
        most = f", and only the {MOST_GROUPS} largest are tested" if len(stated) > MOST_GROUPS else ""
        yield left, f"a group and the rest each need {fewest} items{most}"


def _sizes(attribute: Attribute, groups: list[str]) -> str:
    largest = sorted(groups, key=lambda group: -attribute.sizes[group])
    return _first_names([f"{group} ({attribute.sizes[group]:,})" for group in largest])


def _first_names(names: list[str]) -> str:
    more = len(names) - _GROUPS_NAMED
    return ", ".join(names[:_GROUPS_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _entry(attribute: str, groups: list[str], reason: str) -> NotTested:
    subject = f"{attribute} ({_first_names(groups)})" if groups else attribute
    sentence = f"Not tested: {subject}, because {reason}."
    return {"attribute": attribute, "groups": groups, "reason": reason, "sentence": sentence}
