"""One attribute's tests on a whole bank."""

from collections.abc import Sequence

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank
from medlex.audit.findings.associations import associate_each
from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.term_tests import TermTests
from medlex.audit.settings import FindingSettings
from medlex.core.arrays import Ints


class AttributeTests(TermTests):
    def __init__(self, bank: Bank, attribute: Attribute, clusters: Ints, settings: FindingSettings) -> None:
        super().__init__(bank.mentions.presence, attribute, clusters, settings)
        self.bank = bank


def run_tests(
    bank: Bank, compared: Sequence[Attribute], clusters: Ints, settings: FindingSettings, blocks: Blocks
) -> dict[str, AttributeTests]:
    """Test all the attributes now and together, and not each at its first use."""
    tested = {one.name: AttributeTests(bank, one, clusters, settings) for one in compared}
    found = associate_each(bank.mentions.presence.matrix, compared, clusters[:, 0], settings, blocks)
    for tests, associations in zip(tested.values(), found, strict=True):
        tests.associations = associations
    return tested
