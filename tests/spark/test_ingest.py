import csv
import gzip
import io
import json
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from deltalake import write_deltalake
from xxhash import xxh64_digest, xxh64_intdigest

from bank_files import ITEMS as QUESTIONS
from bank_files import aiken, moodle
from medlex.core.declared_code import Code
from medlex.core.fingerprints import fingerprint
from medlex.inputs.ingest import stored_dataset
from medlex.inputs.tables import ITEMS, REJECTS
from medlex.store.ledger import Run
from medlex.store.locations import Location
from medlex.store.warehouse import Warehouse
from reading import write, write_zip
from support import QUICK, contents, read_csv, run, summary, write_jsonl


@pytest.fixture(autouse=True, params=["on Spark", "in the process"])
def folder(request, spark, tmp_path, monkeypatch):
    if request.param == "in the process":
        request.getfixturevalue("as_if_no_session")
    monkeypatch.chdir(tmp_path)


def ingest(tmp_path, *flags, **stems):
    write_jsonl(tmp_path / "bank.jsonl", [{"id": key, "stem": stem} for key, stem in stems.items()])
    return summary("ingest", "items", "bank.jsonl", "--name", "bank", *flags)


def current(run_id=None):
    warehouse = Warehouse("medlex-warehouse")
    rows = stored_dataset(warehouse, "items", "bank", run_id).snapshot.read(warehouse, ["id", "text"])
    return {row["id"]: row["text"] for row in rows.to_pylist()}


def test_every_format_lands_in_one_table_and_every_row_is_counted(tmp_path):
    (tmp_path / "in/topic=heart").mkdir(parents=True)
    first = {"id": "007", "question": "one", "options": {"A": "x"}, "answer": "A", "Step": 1}
    write_jsonl(tmp_path / "in/a.jsonl", [first, first, {"id": "blank", "question": " "}])
    (tmp_path / "in/b.csv").write_text("ID;Stem\n08;two\n")
    pq.write_table(pa.table({"id": [9], "stem": ["three"]}), tmp_path / "in/topic=heart/c.parquet")
    write_deltalake(tmp_path / "in/d", pa.table({"id": ["010"], "text": ["four"], "labels": [["x", "y"]], "a.b": [1]}))
    (tmp_path / "in/e.txt").write_text("five")
    counts = summary("ingest", "items", "in", "--name", "bank", "--max-rejected", "0.2")
    assert [counts[key] for key in ("read", "kept", "duplicates", "rejected", "added")] == [7, 5, 1, 1, 5]
    [reject] = Warehouse("medlex-warehouse").rows(REJECTS, ["file", "line", "id", "reason"], run_id=counts["run"])
    assert reject == {"file": "a.jsonl", "line": 3, "id": "blank", "reason": "has no text"}
    assert current() == {"007": "one", "08": "two", "9": "three", "010": "four", "e": "five"}
    rows = {row["id"]: row for row in Warehouse("medlex-warehouse").rows(ITEMS)}
    assert [rows["007"][key] for key in ("options", "answer", "metadata")] == [{"A": "x"}, "A", {"step": "1"}]
    assert (rows["9"]["metadata"], rows["010"]["labels"]) == ({"topic": "heart"}, ["x", "y"])


def test_history_is_rows_and_a_killed_run_leaves_no_trace_in_it(tmp_path, monkeypatch):
    first = ingest(tmp_path, a="kept", b="old", c="dropped")
    assert ingest(tmp_path, a="kept", b="old", c="dropped")["run"] == first["run"]
    with monkeypatch.context() as patch:
        patch.setattr(Run, "complete", lambda *_: 1 / 0)
        write_jsonl(tmp_path / "half.jsonl", [{"id": "b", "stem": "new"}, {"id": "z", "stem": "never"}])
        assert run("ingest", "items", "half.jsonl", "--name", "bank", "--allow-retire").status == 1
    assert current() == {"a": "kept", "b": "old", "c": "dropped"}

    second = ingest(tmp_path, "--allow-retire", a="kept", b="new", d="added")
    assert (second["added"], second["retired"]) == (2, 2)
    assert current() == {"a": "kept", "b": "new", "d": "added"}
    assert current(first["run"]) == {"a": "kept", "b": "old", "c": "dropped"}
    [old] = Warehouse("medlex-warehouse").rows(ITEMS, text="old")
    assert (old["first_run"], old["last_run"], old["retired_run"]) == (first["run"], first["run"], second["run"])


def test_faults_deep_in_the_input_leave_the_warehouse_as_it_was(tmp_path):
    ingest(tmp_path, **{"0": "kept"})
    before = contents(tmp_path / "medlex-warehouse")
    rows = [{"id": number, "stem": f"A {20 + number % 50}-year-old man is SECRET."} for number in range(200)]
    write_jsonl(tmp_path / "twice.jsonl", [*rows, {"id": 7, "stem": "SECRET"}])
    write_jsonl(tmp_path / "good.jsonl", rows)
    write_jsonl(tmp_path / "stop.jsonl", [{"text": "the of and 12"}])
    (tmp_path / "cut.jsonl").write_bytes((tmp_path / "good.jsonl").read_bytes() + b"SECRET\n" * 23)
    for arguments, message in {
        "audit twice.jsonl": "duplicate id '7' stands with different text at twice.jsonl line 201 and at",
        "audit cut.jsonl": "23 of 223 rows were rejected, and at most 10% may be: cut.jsonl line 201 is not a JSON",
        "audit good.jsonl --attribute school": "no values in a column 'school'",
        "embed stop.jsonl": "too small to train on",
    }.items():
        outcome = run(*arguments.split(), "--name", "bank", "--out", "o")
        assert outcome.status == 2
        assert message in outcome.err
        assert "SECRET" not in outcome.err
    assert contents(tmp_path / "medlex-warehouse") == before
    assert not (tmp_path / "o").exists()


def test_batches_add_up_to_the_whole_and_only_a_confirmed_export_retires_much(tmp_path):
    stems = {f"q{number}": f"stem {number}" for number in range(10)}
    ingest(tmp_path, **dict(list(stems.items())[:8]))
    batch = ingest(tmp_path, "--append", q7="stem 7", q8="stem 8", q9="stem 9")
    assert [batch[key] for key in ("kept", "added", "retired", "current")] == [3, 2, 0, 10]
    appended = stored_dataset(Warehouse("medlex-warehouse"), "items", "bank").fingerprint

    # Released warehouses hold this value: it sums Spark's xxhash64 of each id and content, which has the seed 42.
    versions = Warehouse("medlex-warehouse").rows(ITEMS, ["id", "content_hash"])
    hashes = (xxh64_digest(row["content_hash"].encode(), xxh64_intdigest(row["id"].encode(), 42)) for row in versions)
    assert appended == fingerprint(10, str(sum(int.from_bytes(one, signed=True) for one in hashes)))

    damaged = ingest(tmp_path, **stems | {"q3": ""})  # exactly the share that is allowed
    assert [damaged[key] for key in ("read", "rejected", "added", "retired", "current")] == [10, 1, 0, 0, 10]
    assert stored_dataset(Warehouse("medlex-warehouse"), "items", "bank").fingerprint == appended
    assert current() == stems

    before = contents(tmp_path / "medlex-warehouse")
    rows = [{"Item ID": key, "Question": "edited", "Sex": "F", "Topic": "x"} for key in stems]
    write_jsonl(tmp_path / "enough.jsonl", rows[:8])
    dry = run("ingest", "items", "enough.jsonl", "--name", "bank", "--dry-run", "--json")
    seen = json.loads(dry.out)
    assert (dry.status, seen["added"], seen["retired"], seen["current"]) == (0, 8, 10, 8)
    assert seen["columns"] == {"text": ["Question"], "id": ["Item ID"], "gender": ["Sex"], "metadata": ["Topic"]}
    assert contents(tmp_path / "medlex-warehouse") == before


@pytest.mark.parametrize(("kind", "job", "what"), [("corpus", "embed", "documents"), ("items", "audit", "items")])
def test_a_job_refuses_an_input_that_shrinks_its_name_until_that_is_confirmed(tmp_path, kind, job, what):
    rows = [{"id": number, "text": f"A man has had a cough for {number} days."} for number in range(100)]
    summary("ingest", kind, write_jsonl(tmp_path / "all.jsonl", rows), "--name", "mine")
    before, cut = contents(tmp_path / "medlex-warehouse"), write_jsonl(tmp_path / "cut.jsonl", rows[:82])
    refused = run(job, cut, "--name", "mine", "--out", "out")
    assert refused.status == 2
    assert all(part in refused.err for part in (f"retire 18 of the 100 {what}", "--allow-retire", "--append"))
    assert contents(tmp_path / "medlex-warehouse") == before
    assert summary("ingest", kind, cut, "--name", "mine", "--allow-retire")["current"] == 82


def as_the_dry_run_says(*arguments):
    """The summary of a real run, whose counts the dry run must have foretold."""
    dry = summary("ingest", *arguments, "--dry-run")
    real = summary("ingest", *arguments)
    assert {key: dry[key] for key in real if key != "run"} == {key: real[key] for key in real if key != "run"}
    return real


def pubmed(*entries):
    cited = "<PubmedArticle><MedlineCitation><PMID>{}</PMID><ArticleTitle>{}</ArticleTitle>"
    cited += "</MedlineCitation></PubmedArticle>"
    deleted = "<DeleteCitation><PMID>{}</PMID></DeleteCitation>"
    return "<PubmedArticleSet>{}</PubmedArticleSet>".format(
        "\n".join(cited.format(*one) if isinstance(one, tuple) else deleted.format(one) for one in entries)
    )


def test_pubmed_updates_revise_and_delete_in_the_order_of_their_names(tmp_path, monkeypatch):
    monkeypatch.setattr("medlex.inputs.ingest._SMALL_BYTES", 0)  # so that several tasks share the ids

    def texts():
        warehouse = Warehouse("medlex-warehouse")
        return stored_dataset(warehouse, "corpus", "c").snapshot.read(warehouse, ["id", "text"])["text"].to_pylist()

    write(tmp_path / "in/z/n9.xml", pubmed((1, "old"), (2, "gone"), (3, "first"), (4, "same")))
    write(tmp_path / "in/a/n10.xml", pubmed((1, "new"), (4, "same"), 2, 3, 77))
    write(tmp_path / "in/a/n11.xml", pubmed((3, "back")))
    counts = as_the_dry_run_says("corpus", "in", "--name", "c")
    assert [counts[key] for key in ("read", "kept", "duplicates", "rejected")] == [7, 3, 3, 1]
    assert texts() == ["new", "back", "same"]
    [reject] = Warehouse("medlex-warehouse").rows(REJECTS, ["file", "id", "reason"])
    assert reject == {"file": "z/n9.xml", "id": "2", "reason": "is deleted by a later update"}
    write(tmp_path / "n12.xml", pubmed(4))
    assert as_the_dry_run_says("corpus", "n12.xml", "--name", "c", "--append")["retired"] == 1
    assert texts() == ["new", "back"]


def test_a_moodle_question_keeps_its_id_through_edits(tmp_path):
    write(tmp_path / "bank.xml", moodle(QUESTIONS))
    summary("ingest", "items", "bank.xml", "--name", "bank")
    write(tmp_path / "bank.xml", moodle([("Wholly new words.", *QUESTIONS[0][1:]), *QUESTIONS[1:]], first_id=200))
    counts = as_the_dry_run_says("items", "bank.xml", "--name", "bank")
    assert (counts["added"], counts["retired"]) == (1, 1)
    assert current() == {"100": "Wholly new words.", "101": QUESTIONS[1][0], "102": QUESTIONS[2][0]}


def test_what_an_older_release_read_otherwise_is_not_refused_as_retired(tmp_path, monkeypatch):
    write(tmp_path / "in/a.txt", "Read as one item.")
    write_jsonl(tmp_path / "in/b.jsonl", [{"stem": "Why?", "was": "metadata"}])
    with monkeypatch.context() as patch:
        patch.setattr("medlex.inputs.ingest._READER_CODE", Code("medlex.inputs.readers"))
        summary("ingest", "items", "in", "--name", "bank")
    write(tmp_path / "in/a.txt", aiken(QUESTIONS))
    write_jsonl(tmp_path / "in/b.jsonl", [{"stem": "Why?", "options": ["x", "y"]}])
    counts = as_the_dry_run_says("items", "in", "--name", "bank")
    assert (counts["current"], counts["warnings"][0][:38]) == (4, "b.jsonl line 1 has options and no key.")
    assert "Warning: b.jsonl line 1 has options" in run("ingest", "items", "in", "--name", "bank").err


def test_the_keys_of_a_delta_table_are_counted_from_the_whole_of_it(tmp_path):
    for keys in ([1, 1], [0, 1]):
        rows = {"id": [f"{keys}{at}" for at in range(2)], "stem": ["a", "b"], "choices": [["x", "y", "z"]] * 2}
        write_deltalake(tmp_path / "d", pa.table(rows | {"answer": keys}), mode="append")
    as_the_dry_run_says("items", "d", "--name", "bank")
    assert sorted(row["answer"] for row in Warehouse("medlex-warehouse").rows(ITEMS)) == ["A", "B", "B", "B"]


def test_the_real_exam_files_load_together(shared):
    counts = summary("ingest", "items", shared / "data/formats", "--name", "bank")
    assert [counts[key] for key in ("read", "kept", "rejected", "duplicates")] == [56, 46, 7, 3]


def test_inputs_in_s3(s3, tmp_path, monkeypatch):
    folder = Location.of(f"{s3}/{tmp_path.name}/new items")
    with xlsxwriter.Workbook(sheet := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["stem", "two"])
    files = {"a.jsonl.gz": gzip.compress(b'{"stem": "one"}'), "b.xlsx": sheet.getvalue()}
    files["old/c.zip"] = write_zip(io.BytesIO(), {"c.csv": "stem\nthree"}).getvalue()
    for name, data in files.items():
        with (folder / name).create() as stream:
            stream.write(data)
    write_deltalake(f"{folder}/d", pa.table({"stem": ["four"]}), storage_options=folder.delta_options)
    first = summary("ingest", "items", folder, "--name", "bank")
    assert sorted(current().values()) == ["four", "one", "three", "two"]
    assert summary("ingest", "items", folder, "--name", "bank")["run"] == first["run"]

    with (folder / "a.jsonl.gz").create() as stream:
        stream.write(gzip.compress(b'{"stem": "uno"}'))
    assert summary("ingest", "items", f"{s3}/{tmp_path.name}/*/*.gz", "--name", "bank", "--append")["current"] == 5
    absent = run("ingest", "items", folder / "e.csv", "--name", "bank")
    assert (absent.status, f"Nothing exists at {folder}/e.csv" in absent.err) == (2, True)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    refused = run("ingest", "items", folder, "--name", "bank")
    assert (refused.status, "cannot be reached" in refused.err) == (2, True)


def test_real_stems_give_the_same_items_from_json_lines_csv_and_xlsx(shared, tmp_path):
    with gzip.open(shared / "data/items/medqa.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, islice(lines, 400)))
    write_jsonl(tmp_path / "bank.jsonl", rows)
    header = list(dict.fromkeys(key for row in rows for key in row))
    table = [["Item bank; spring"], [], [f"{name.title()} " for name in header]]
    for number, row in enumerate(rows):
        table += [[row.get(name) for name in header], *[[""] * len(header)] * (number % 50 == 0)]
    with (tmp_path / "bank.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows(table)
    with xlsxwriter.Workbook(tmp_path / "bank.xlsx") as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(table):
            sheet.write_row(number, 0, cells)

    (tmp_path / "quick.toml").write_text(QUICK)
    forms = ("jsonl", "csv", "xlsx")
    for form in forms:
        summary("audit", f"bank.{form}", "--out", form, "--config", "quick.toml")
    assert sorted(row["id"] for row in read_csv(tmp_path / "xlsx/items.csv")) == sorted(row["id"] for row in rows)
    assert len({(tmp_path / form / "items.csv").read_bytes() for form in forms}) == 1
    assert Warehouse("medlex-warehouse").read(ITEMS).num_rows == 400  # the three were known for one bank


def test_feedback_that_is_seen_later_gives_new_versions_under_the_same_ids(tmp_path):
    def stored(feedback):
        write(tmp_path / "bank.gift", "\n\n".join(f"Is {number} odd?{{T{feedback}}}" for number in range(12)))
        counts = summary("ingest", "items", "bank.gift", "--name", "bank")
        warehouse = Warehouse("medlex-warehouse")
        rows = stored_dataset(warehouse, "items", counts["name"]).snapshot.read(warehouse, ["id", "metadata"])
        return {row["id"]: dict(row["metadata"]) for row in rows.to_pylist()}

    before, after = stored(""), stored("####Divide it.")
    assert len(before) == 12
    assert after == {identity: {"general_feedback": "Divide it."} for identity in before}
