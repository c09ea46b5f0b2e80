"""This finds the documents and items that `forget` was asked to erase, and the wording that only they have."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from medlex.audit.tables import READINGS
from medlex.core.arrow import Row, python_rows
from medlex.core.errors import InputError
from medlex.embed.encode.tables import ENCODED
from medlex.inputs.tables import DOCUMENTS, ITEMS
from medlex.store.ledger import UNNAMED, complete_runs, given_name, require_name
from medlex.store.schema import Table
from medlex.store.tables import RUNS
from medlex.store.warehouse import Warehouse

INGEST_JOBS = {DOCUMENTS: "ingest corpus", ITEMS: "ingest items"}
FORGOTTEN = "[forgotten]"
_WORD, _PART = re.compile(r"[^\W_]+"), re.compile(r"#\d+$")
_QUOTE_WORDS = 4  # So many words in a row are a quotation, even if each of them is common.
_IDS_NAMED = 5


@dataclass(frozen=True)
class ForgetRequest:
    """Either `name` or `unnamed` says where to look, and `ids`, `retired` or `everything` says what to erase there."""

    name: str | None = None
    unnamed: bool = False
    ids: tuple[str, ...] = ()
    retired: bool = False
    everything: bool = False

    def __post_init__(self) -> None:
        require_name(self.name)
        if (self.name is not None) == self.unnamed:
            raise InputError("Say whose text to forget.", "Give either --name, or --unnamed for runs that had none.")
        if bool(self.ids) + self.retired + self.everything != 1:
            raise InputError("Say what to forget.", "Give either ids, or --retired, or --all.")
        if self.unnamed and self.retired:
            raise InputError("Only a named corpus or bank has retired text.", "Give --name, or use --unnamed --all.")


class Version(NamedTuple):
    """This is one version of a document or item, without its text.

    `first` and `retired` are the sequence numbers of the complete ingest runs that added and retired it, if any.
    """

    table: str
    name: str
    id: str
    first_run: str
    text_hash: str
    content_hash: str
    first: int | None
    retired: int | None

    @property
    def is_current(self) -> bool:
        return self.first is not None and self.retired is None


class ForgottenRecords:
    """This finds the versions of documents or items to erase.

    The driver holds a few hundred bytes for each version in the warehouse, and no text. `names` are the corpora or
    banks that lose some, and `whole_names` those of them that go altogether. An unnamed one always goes altogether,
    because it is known by its content.
    """

    def __init__(self, warehouse: Warehouse, request: ForgetRequest) -> None:
        self.warehouse, self.request = warehouse, request
        versions = list(_versions(warehouse))
        known = {name for name in warehouse.read(RUNS, ["name"])["name"].unique().to_pylist() if name}
        self.names = {name for name in known if name == request.name or (request.unnamed and name[0] == UNNAMED)}
        if request.name and not self.names:
            others = ", ".join(sorted(filter(None, map(given_name, known))))
            raise InputError(
                f"The warehouse {warehouse.location} has nothing named '{request.name}'.",
                f"Check --warehouse{f', or give one of: {others}' if others else ''}. Nothing was erased.",
            )
        own, wanted = [one for one in versions if one.name in self.names], set(request.ids)
        if request.ids:
            own = [one for one in own if one.id in wanted or _PART.sub("", one.id) in wanted]
            self._require_found(own)
            self.names = {one.name for one in own}
        elif request.retired:
            own = [one for one in own if not one.is_current]
        self.whole_names = self.names if request.everything or request.unnamed else set()
        self.versions = [one for one in versions if one.name in self.names] if self.whole_names else own
        self._keys = {(one.name, one.id, one.content_hash, one.first_run) for one in self.versions}
        self.remaining = [
            one for one in versions if not self.includes(one.name, one.id, one.content_hash, one.first_run)
        ]
        self.ids = wanted | {one.id for one in self.versions}
        self.current_since = {
            one.id: one.first for one in self.remaining if one.name in self.names and one.id in self.ids and one.first
        }
        """For each id that loses only retired versions, this has the sequence of the run that added its current one."""
        self.gone_ids = self.ids - self.current_since.keys()

    def includes(self, name: str, identity: str, content_hash: str, first_run: str) -> bool:
        return (name, identity, content_hash, first_run) in self._keys

    def rows(self, table: Table, forgotten: bool) -> Iterator[Row]:
        """Yield the versions under `names` with their text: those that are `forgotten`, or else those that stay."""
        for batch in self.warehouse.batches(table, 256, name=list(self.names)):
            yield from (
                row for row in python_rows(batch) if self.includes(*(row[key] for key in table.key)) == forgotten
            )

    @cached_property
    def quotations(self) -> "Quotations":
        """Return the words and passages that only the forgotten versions of their corpus or bank have."""
        own = set(self._phrases(forgotten=True))
        if own:
            own.difference_update(self._phrases(forgotten=False))
        ids = (tuple(words(identity)) for identity in self.gone_ids)
        return Quotations(own | {phrase for phrase in ids if len(phrase) > 1}, self.gone_ids)

    @cached_property
    def metadata_values(self) -> set[tuple[str, str]]:
        """Return the metadata columns and values, such as an author, that only forgotten items have."""
        gone, staying = (
            {(key, value.casefold()) for row in self.rows(ITEMS, side) for key, value in _pairs(row["metadata"])}
            for side in (True, False)
        )
        return gone - staying

    def words_of_no_other_name(self, candidates: Set[str]) -> set[str]:
        """Return those of these words that are nowhere in the warehouse's documents and items but in forgotten ones."""
        own = {word for word in candidates if self.quotations.is_own_word(word)}
        others = list({one.name for one in self.remaining} - self.names)
        for table in INGEST_JOBS:
            for batch in self.warehouse.batches(table, 256, name=others) if own else ():
                own.difference_update(word for text in batch["text"].to_pylist() for word in words(text))
        return own

    def _phrases(self, forgotten: bool) -> Iterator[tuple[str, ...]]:
        hashes = set()
        for table in INGEST_JOBS:
            for row in self.rows(table, forgotten):
                values = (value for column in ("options", "metadata") for _, value in _pairs(row[column]))
                for text in (row["id"], row["text"], row["answer"], row["source"], *(row["labels"] or ()), *values):
                    found = words(text or "")
                    yield from zip(found, strict=True)
                    # Only a bank that stays can have editors' notes that quote it at length.
                    if table == ITEMS and not self.whole_names:
                        yield from zip(*(found[at:] for at in range(_QUOTE_WORDS)), strict=False)
                if table == ITEMS:
                    hashes.add(row["text_hash"])
        for lemmas in self.warehouse.read(READINGS, ["clean_tokens"], text_hash=list(hashes)).column(0).to_pylist():
            yield from zip(words(" ".join(lemmas or ())), strict=True)

    def _require_found(self, found: list[Version]) -> None:
        ids = {one.id for one in found} | {_PART.sub("", one.id) for one in found}
        if self.request.unnamed:
            ids.update(self.warehouse.read(ENCODED, ["id"], id=list(self.request.ids))["id"].to_pylist())
        if unknown := [identity for identity in self.request.ids if identity not in ids]:
            where = f"'{self.request.name}'" if self.request.name else "An unnamed run"
            more = f" and {len(unknown) - _IDS_NAMED:,} more" if len(unknown) > _IDS_NAMED else ""
            raise InputError(
                f"{where} holds no document or item with the id {', '.join(unknown[:_IDS_NAMED])}{more}.",
                "Correct those ids, or leave out any that are forgotten already. Nothing was erased.",
            )


class Quotations:
    """This finds forgotten words, passages and ids in other text, such as an editor's note."""

    def __init__(self, phrases: Iterable[tuple[str, ...]], ids: Set[str]) -> None:
        self._ids = ids
        self._by_length: dict[int, set[tuple[str, ...]]] = defaultdict(set)
        for phrase in phrases:
            self._by_length[len(phrase)].add(phrase)

    def is_own_word(self, word: str) -> bool:
        return (word,) in self._by_length[1]

    def blanked(self, text: str) -> str:
        """Return the text with `[forgotten]` in place of each quotation."""
        if text in self._ids:
            return FORGOTTEN
        return FORGOTTEN.join(map(self._blanked_part, text.split(FORGOTTEN)))

    def _blanked_part(self, given: str) -> str:
        text = unicodedata.normalize("NFKC", given)
        found = list(_WORD.finditer(text))
        folded, quoted = tuple(word[0].casefold() for word in found), set[int]()
        for length, phrases in self._by_length.items():
            for at in range(len(found) - length + 1):
                if folded[at : at + length] in phrases:
                    quoted.update(range(at, at + length))
        pieces, done = [], 0
        for at in sorted(quoted):
            if at - 1 not in quoted:
                pieces += [text[done : found[at].start()], FORGOTTEN]
            done = found[at].end()
        return "".join(pieces) + text[done:] if quoted else given


def words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFKC", text))]


def _pairs(mapping: dict[str, str | None] | None) -> Iterator[tuple[str, str]]:
    return ((key, value) for key, value in (mapping or {}).items() if value)


def _versions(warehouse: Warehouse) -> Iterator[Version]:
    columns = ["name", "id", "first_run", "text_hash", "content_hash", "retired_run"]
    for table, job in INGEST_JOBS.items():
        order = {run.run_id: run.sequence for run in complete_runs(warehouse, job)}
        for batch in warehouse.read(table, columns).to_batches():
            for name, identity, first, text, content, retired in zip(*batch.to_pydict().values(), strict=True):
                yield Version(table.name, name, identity, first, text, content, order.get(first), order.get(retired))
