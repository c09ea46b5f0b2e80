"""What remains of each kind of row once some records are forgotten. `rules` says which tables have which kind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

import numpy as np

from medlex.admin.forget.records import ForgottenRecords, words
from medlex.admin.forget.results import ForgottenResults
from medlex.audit.conditions.tables import CONDITION_ITEMS
from medlex.audit.enemies.tables import ENEMIES
from medlex.audit.findings.tables import FINDINGS
from medlex.audit.fix.tables import EDITS, explanation_name
from medlex.audit.flags.tables import FLAGS
from medlex.audit.report.redaction import FEWEST_ITEMS
from medlex.audit.responses.answers import NOT_SHOWN
from medlex.audit.responses.tables import SAT_ITEMS
from medlex.audit.review.answers import own_edit_id
from medlex.audit.stem_attributes import STEM_ATTRIBUTES
from medlex.audit.tables import READINGS
from medlex.core.arrow import Row, python_rows
from medlex.core.fingerprints import fingerprint
from medlex.embed.classify.tables import ERROR_SAMPLES
from medlex.inputs.scrape.tables import WEB_ARTICLES, WEB_FAILURES
from medlex.inputs.sheets.seals import comparable
from medlex.inputs.tables import ITEMS
from medlex.store.schema import Table


class Erasure:
    """This holds all that one `forget` erases. Each public method takes a row and returns what remains, or None."""

    def __init__(self, records: ForgottenRecords) -> None:
        self.records, self.results, self._warehouse = records, ForgottenResults(records), records.warehouse
        self.remaining_texts = {one.text_hash for one in records.remaining}

    def version(self, row: Row) -> Row | None:
        return None if self.records.includes(row["name"], row["id"], row["content_hash"], row["first_run"]) else row

    def run(self, row: Row) -> Row:
        return self.results.ledger_row(row)

    def stage(self, row: Row) -> Row:
        return self.results.stage_row(row)

    def item_check(self, row: Row) -> Row | None:
        return row if (row["id"], row["content_hash"]) in self._remaining_items else None

    def encoding(self, row: Row) -> Row | None:
        return row if row["clean_hash"] in self._remaining_clean_stems else None

    def encoded_text(self, row: Row) -> Row | None:
        """Erase a forgotten text's row of `encoded`, also where an earlier release made the text its own id."""
        return None if row["id"] in self.records.ids or (" " in row["id"] and self._has_own_word(row["id"])) else row

    def item_result(self, row: Row) -> Row | None:
        """Keep a row about an item only if its run read a version of the item that stays."""
        if row["id"] in self.records.ids:
            since = self.records.current_since.get(row["id"])
            # A resolved flag shows the wording of the version before.
            if not since or self._sequence(row["run_id"]) < since or row.get("status") == "resolved":
                return None
        return row | {"duplicate_of": None} if row.get("duplicate_of") in self.records.gone_ids else row

    def enemy_pair(self, row: Row) -> Row | None:
        """Keep a pair only if its run read, of both items, a version that stays."""
        return row if self.item_result(row) and self.item_result(row | {"id": row["other_id"]}) else None

    def of_kept_item(self, row: Row) -> Row | None:
        """Keep a row that quotes nothing for as long as any version of its item stays."""
        return None if row["id"] in self.records.gone_ids else row

    def edit(self, row: Row) -> Row | None:
        """Keep an edit only if its stem stays, and each explanation that it changes.

        Its metadata, which may be that of a retired version, is blanked.
        """
        if row["id"] not in self.records.ids:
            return row
        is_current = _question(row, "before") in self._remaining_questions
        rewritten = {name for change in row["changes"] or () if (name := explanation_name(change["option"]))}
        if any((row["id"], name, row["metadata"].get(name)) not in self._remaining_metadata for name in rewritten):
            return None
        return self.without_quotations(["metadata"], row) if is_current else None

    def answer(self, row: Row) -> Row | None:
        return None if (row.get("finding_id") or row["subject_id"]) in self.erased_subjects else row

    def finding(self, row: Row) -> Row | None:
        """Take from a finding the wordings that only forgotten items had, and erase it if it is left with none."""
        lists = ("wording", "common_wording", "merged_terms")
        kept = {column: row[column] and [one for one in row[column] if not self._has_own_word(one)] for column in lists}
        if (row["wording"] and not kept["wording"]) or not self.group(row):
            return None
        term, *others = row["terms"]
        kept["terms"] = [term, *(one for one in others if not self._has_own_word(one))]
        by_group = row["by_group"] or {}
        kept["by_group"] = {key: one for key, one in by_group.items() if not self._is_own_value(row["attribute"], key)}
        return row | kept

    def part_of_finding(self, row: Row) -> Row | None:
        return None if row["finding_id"] in self._erased_findings else row

    def leaning(self, row: Row) -> Row | None:
        """Erase the row of an erased finding, and that of a rule with too few items to hide a forgotten one."""
        if row["kind"] == "rule":
            return None if row["items"] < FEWEST_ITEMS and row["subject"] in self._erased_flags_rules else row
        return None if row["subject"] in self._erased_findings else row

    def answer_sheet(self, row: Row) -> Row:
        """Blank a candidate's answers to forgotten items. The other answers keep their places."""
        places = self._erased_places.get((row["name"], row["first_run"], row["form"]))
        if not places:
            return row
        blanked = {}
        for column, kind, blank in (("outcomes", "i1", NOT_SHOWN), ("choices", "<u2", 0)):
            if row[column] is not None:
                answers = np.frombuffer(row[column], kind).copy()
                answers[places] = blank
                blanked[column] = answers.tobytes()
        return row | blanked

    def group(self, row: Row) -> Row | None:
        """Erase a row about a metadata value, such as an author, if only forgotten items had that value."""
        values = ((row["attribute"], row["group"]), (row.get("within_attribute"), row.get("within")))
        return None if any(self._is_own_value(*pair) for pair in values) else row

    def condition(self, row: Row) -> Row | None:
        """Erase a row about a condition that a forgotten item had, unless enough others stay to hide that item."""
        return None if (row["run_id"], row["condition"]) in self._erased_conditions else row

    def error_review(self, row: Row) -> Row | None:
        return None if row["sample_id"] in self._erased_samples else row

    def page(self, row: Row) -> Row | None:
        """Erase a forgotten page's crawled copies. If its document stays, erase only those older than its text."""
        if row["url"] not in self._pages_kept_since:
            return row
        since = self._pages_kept_since[row["url"]]
        return row if since and (row.get("fetched_at") or row.get("at") or since) >= since else None

    def without_quotations(self, columns: Iterable[str], row: Row) -> Row:
        blank = self.records.quotations.blanked
        return row | {
            column: {key: text and blank(text) for key, text in value.items()}
            if isinstance(value, dict)
            else blank(value)
            for column in columns
            if (value := row[column])
        }

    @cached_property
    def erased_subjects(self) -> set[str]:
        """Return the ids of the flags, edits and pairs of which no row stays. Their answers are erased too."""
        gone, staying = set[str](), set[str]()
        for table, column, rule in (
            (FLAGS, "flag_id", self.item_result),
            (EDITS, "edit_id", self.edit),
            (ENEMIES, "pair_id", self.enemy_pair),
        ):
            for row in self._own_rows(table):
                (staying if rule(row) else gone).add(row[column])
        # An earlier release stored no row for an editor's own edit, so its id is worked out from the item.
        for side, ids in ((True, gone), (False, staying)):
            for row in self.records.rows(ITEMS, forgotten=side):
                ids.update(own_edit_id(row["id"], stem) for stem in (row["text"], comparable(row["text"])))
        return gone - staying

    @cached_property
    def _erased_findings(self) -> set[str]:
        return {row["finding_id"] for row in self._own_rows(FINDINGS) if not self.finding(row)} - {
            row["finding_id"] for row in self._own_rows(FINDINGS) if self.finding(row)
        }

    @cached_property
    def _erased_flags_rules(self) -> set[str]:
        return {row["rule"] for row in self._own_rows(FLAGS) if not self.item_result(row)}

    @cached_property
    def _erased_places(self) -> dict[tuple[str, str, str], list[int]]:
        """Return the places of the forgotten items on each form of each sitting."""
        places = defaultdict(list)
        for row in self._warehouse.rows(SAT_ITEMS, name=list(self.records.names)):
            if not self.of_kept_item(row):
                places[row["name"], row["first_run"], row["form"]].append(row["position"])
        return places

    @cached_property
    def _erased_conditions(self) -> set[tuple[str, str]]:
        """Return, by run, the conditions that lose an item and are left with few."""
        losing, staying = set[tuple[str, str]](), Counter[tuple[str, str]]()
        for row in self._own_rows(CONDITION_ITEMS):
            if self.item_result(row):
                staying[row["run_id"], row["condition"]] += 1
            else:
                losing.add((row["run_id"], row["condition"]))
        return {condition for condition in losing if staying[condition] < FEWEST_ITEMS}

    @cached_property
    def _erased_samples(self) -> set[str]:
        rows = self._warehouse.rows(ERROR_SAMPLES, ["stage_id", "sample_id", "id"])
        staying = {row["sample_id"] for row in rows if row["stage_id"] in self.results.stages_kept}
        # A text's hash stands in for a private id.
        ids = self.records.ids | {one.text_hash for one in self.records.versions}
        return {row["sample_id"] for row in rows if row["id"] in ids} - staying

    @cached_property
    def _remaining_items(self) -> set[tuple[str, str]]:
        return {(one.id, one.content_hash) for one in self.records.remaining if one.table == ITEMS.name}

    @cached_property
    def _remaining_questions(self) -> set[str]:
        return {_question(row, "text") for row in self.records.rows(ITEMS, forgotten=False)}

    @cached_property
    def _remaining_metadata(self) -> set[tuple[str, str, str]]:
        rows = self.records.rows(ITEMS, forgotten=False)
        return {(row["id"], name, text) for row in rows for name, text in dict(row["metadata"] or {}).items()}

    @cached_property
    def _remaining_clean_stems(self) -> set[str]:
        rows = self._warehouse.rows(READINGS, ["text_hash", "clean_tokens"])
        return {fingerprint(" ".join(row["clean_tokens"])) for row in rows if row["text_hash"] in self.remaining_texts}

    @cached_property
    def _pages_kept_since(self) -> dict[str, datetime | None]:
        """Return when the current text was fetched, for each URL that loses copies.

        A URL with None loses all its copies. A duplicate page is treated as its original is.
        """
        names, urls = list(self.records.names), {identity.partition("#")[0] for identity in self.records.ids}
        since: dict[str, datetime | None] = dict.fromkeys(urls)
        staying = list({identity.partition("#")[0] for identity in self.records.current_since})
        for row in self._warehouse.rows(WEB_ARTICLES, ["url", "fetched_at"], name=names, url=staying):
            since[row["url"]] = max(row["fetched_at"], since[row["url"]] or row["fetched_at"])
        documents = {one.id for one in self.records.remaining if one.name in names}
        for row in self._warehouse.rows(WEB_FAILURES, ["url", "detail"], name=names, reason="duplicate"):
            original = row["detail"].removeprefix("of ")
            if original in urls and row["url"] not in documents:
                since[row["url"]] = since[original]
        return since

    def _own_rows(self, table: Table) -> Iterator[Row]:
        for batch in self._warehouse.batches(table, 1024, run_id=list(self.results.own_runs)):
            yield from python_rows(batch)

    def _sequence(self, run_id: str) -> int:
        return self.results.complete[run_id].sequence if run_id in self.results.complete else 0

    def _has_own_word(self, text: str) -> bool:
        """Tell whether the text has a word that only the forgotten records have."""
        return any(map(self.records.quotations.is_own_word, words(text)))

    def _is_own_value(self, attribute: str | None, value: str | None) -> bool:
        """Tell whether this is a value of a metadata column that only the forgotten records have."""
        is_metadata = bool(attribute and value) and attribute not in STEM_ATTRIBUTES
        return is_metadata and (attribute, (value or "").casefold()) in self.records.metadata_values


def _question(row: Row, stem: str) -> str:
    return fingerprint(row["id"], row[stem], row["options"] or {})
