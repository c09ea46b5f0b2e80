"""Small banks that are read and tested without Spark."""

import numpy as np

from medlex.audit.attributes import attributes
from medlex.audit.bank import read_bank_directly
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.listing import list_findings
from medlex.audit.item import Item
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording

SETTINGS, WORDING = AuditSettings(), Wording()
WOMAN, MAN = "A 40-year-old woman has a cough.", "A 40-year-old man has a cough."


def bank_of(*counted, settings=SETTINGS):
    """From (copies, stem) or (copies, stem, metadata). The copies are not taken for near-duplicates."""
    rows = [(stem, *metadata) for count, stem, *metadata in counted for _ in range(count)]
    items = [Item(f"{at:04}", stem, metadata=dict(*metadata)) for at, (stem, *metadata) in enumerate(rows)]
    bank = read_bank_directly(items, WORDING, settings)
    return bank, attributes(bank, np.arange(len(items)), settings)


def by_attribute(*counted, settings=SETTINGS):
    bank, compared = bank_of(*counted, settings=settings)
    clusters = np.ones((len(bank.items), 1), int)
    return {one.name: AttributeTests(bank, one, clusters, settings.findings) for one in compared}


def findings_of(*counted, past=None, settings=SETTINGS, wording=WORDING):
    return list_findings(by_attribute(*counted, settings=settings), wording, past or FindingHistory(), False)
