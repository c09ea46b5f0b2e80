"""Finding the words to withhold from a corpus's stored tokens. It imports little, so a side process can soon do it."""

from collections.abc import Iterator, Mapping, Set

from medlex.counting.tables import TOKENS
from medlex.store.warehouse import Warehouse
from medlex.text.identifiers.withheld_words import (
    SAMPLED_TEXTS,
    PrivacySettings,
    TextBatch,
    WithheldWords,
    find_withheld,
)

TEXTS_A_SECOND = 16_000  # on one core
_TEXTS_AT_ONCE = 4096


def withheld_from(
    warehouse: Warehouse, tokens_key: str, names: Set[str], settings: PrivacySettings, patients: Mapping[str, Set[str]]
) -> WithheldWords:
    """`patients` has those of each of the corpus's texts by its hash, and `names` the words of its columns of names."""
    sampled = set(sorted(patients)[:SAMPLED_TEXTS])

    def batches() -> Iterator[TextBatch]:
        unread = set(patients)  # Two runs at once may both have stored a text.
        for batch in warehouse.batches(TOKENS, _TEXTS_AT_ONCE, rules=tokens_key):
            rows = {one: at for at, one in enumerate(batch["text_hash"].to_pylist()) if one in unread}
            unread -= rows.keys()
            if rows:
                own = batch if len(rows) == len(batch) else batch.take(list(rows.values()))
                is_sampled = [one in sampled for one in rows]
                yield TextBatch(own["tokens"], own["clues"], [patients[one] for one in rows], is_sampled)

    return find_withheld(batches, names, settings)
