"""A small bank with made-up gender swaps, and the things that editors do to the sheets which list them."""

import csv
from dataclasses import replace

import openpyxl

from medlex.audit.fix.apply import ApplyRequest, apply
from medlex.audit.fix.tables import Change, Edit
from review_desk import A, Desk
from support import read_csv

STEMS = {
    "001": "A 40-year-old man has a swollen toe and drinks beer.",
    "002": "A 25-year-old man reports three days of wheezing after some beer.",
    "003": "A 61-year-old man comes in with ringing ears, having given up beer.",
    "004": "A 33-year-old man burned one hand while brewing beer at home.",
    "005": "A 9-year-old girl has an itchy rash behind both knees and dislikes ginger beer.",
}
PROPOSED = list(STEMS)[:4]
OPTIONS = {"A": "Reassure him", "B": "Biopsy"}


def edit_id(item):
    return f"E{item:0>12}"


def swap(item):
    at = STEMS[item].index("man")
    changes = (Change("", at, at + 3, "woman"), Change("A", 9, 12, "her"))
    about = ([A], [], f"beer {item}", "No clue changes.", None, {"gender": "M"}, {"gender": "F"})
    return Edit(int(item), edit_id(item), item, "swap_gender", STEMS[item], OPTIONS, "B", changes, *about)


def own_row(item, after, before=None):
    return {"id": item, "before": before or STEMS[item], "after": after, "decision": "accept"}


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def rotate(rows, columns):
    """The rows after these columns alone have moved up by one."""
    return [row | {key: below[key] for key in columns} for row, below in zip(rows, [*rows[1:], rows[0]], strict=True)]


def change_sheet(path, change, target=None, sheet="Edits"):
    """Saves a workbook or CSV file with the rows that `change` makes of its rows."""
    if path.suffix == ".csv":
        return write_rows(target or path, change(read_csv(path)))
    book = openpyxl.load_workbook(path)
    header, *values = book[sheet].values
    for number, row in enumerate(change([dict(zip(header, cells, strict=True)) for cells in values]), 2):
        for column, name in enumerate(header, 1):
            book[sheet].cell(number, column).value = row.get(name)
    book.save(target or path)
    return target or path


class EditsDesk(Desk):
    def __init__(self, folder):
        super().__init__(folder)
        same = {"option_a": OPTIONS["A"], "option_b": OPTIONS["B"], "answer": "B", "gender": "M"}
        self.rows = [{"id": item, "stem": stem, **same} for item, stem in STEMS.items()]
        self.bank, self.fixed = write_rows(folder / "bank.csv", self.rows), folder / "fixed.csv"
        self.ingest(self.bank)
        self.audit()
        self.edits = list(map(swap, PROPOSED))
        self.sheet, self.table = self.fix(self.edits)

    def apply(self, edits, **more):
        places = {"bank": more.pop("bank", None) or self.bank, "out": more.pop("out", None) or self.fixed}
        return apply(self.warehouse, replace(ApplyRequest(edits, **places), **more))

    def stems(self):
        return {row["id"]: row["stem"] for row in read_csv(self.fixed)}
