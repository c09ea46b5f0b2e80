"""A finding's row: what it is called, how it is worded, and its evidence."""

from medlex.audit.bank import Bank
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.candidates import Candidate
from medlex.audit.findings.mention_spans import touch
from medlex.audit.findings.term_tests import Evidence
from medlex.audit.wording import Wording
from medlex.storage.tables.audit import Finding

_NEARLY_ALWAYS = 0.8


def describe(candidate: Candidate, evidence: Evidence, tests: AttributeTests, wording: Wording) -> Finding:
    bank, fewest = tests.bank, tests.settings.min_items
    spellings = dict(bank.spellings(candidate.term))
    parts = candidate.parts()
    for part in parts:
        spellings |= {text: items for text, items in bank.spellings(part.term).items() if text not in spellings}
    label, description = _label(candidate, bank, wording, fewest), wording.describe(candidate.key)
    if not candidate.is_concept:
        description = description.replace(f"“{wording.label(candidate.key)}”", f"“{label}”")
    merged = [part for one in (candidate, *parts) for part in one.merged]
    neighbours = {one.group for one in merged if one.key == candidate.key}
    other_terms = (_label(one, bank, wording, fewest) for one in merged if one.key != candidate.key)
    return Finding(
        finding_id=candidate.finding_id,
        terms=[one.key for one in (candidate, *candidate.twins)],
        term=f"rarely mentioned: {label}" if candidate.absence else label,
        description=description,
        wording=list(spellings),
        common_wording=[text for text, items in spellings.items() if items >= fewest],
        attribute=tests.attribute.name,
        group=candidate.group,
        kind=candidate.kind,
        **evidence,
        absence=candidate.absence,
        merged_groups=[group for group in tests.attribute.groups if group in neighbours],
        merged_terms=list(dict.fromkeys(other_terms)),
        merged_ids=[one.finding_id for one in merged],
    )


def _label(candidate: Candidate, bank: Bank, wording: Wording, fewest: int) -> str:
    """A concept's name, or else the commonest spelling and not the bare lemma."""
    if candidate.is_concept:
        return wording.label(candidate.key)
    commonest, items = next(iter(bank.spellings(_fullest(candidate, bank)).items()))
    return commonest if items >= fewest else wording.label(candidate.key)


def _fullest(candidate: Candidate, bank: Bank) -> int:
    """A word that nearly always stands in one pair is shown as that pair: "emergency room", not "room"."""
    mentions = bank.mentions
    places = mentions.of(candidate.term)
    pairs = (twin.term for twin in candidate.twins if twin.key.startswith("pair:"))
    enough = int(_NEARLY_ALWAYS * len(places)) + 1
    fuller = (pair for pair in pairs if touch(mentions, mentions.of(pair), places, enough))
    return next(fuller, candidate.term)
