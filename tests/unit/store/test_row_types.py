from dataclasses import dataclass
from typing import Annotated

from medlex.store.schema import INT, TEXT, table_of
from medlex.store.tables import RUN_ID
from medlex.store.warehouse import Warehouse


@dataclass(frozen=True)
class Word:
    word: Annotated[str, TEXT, "The word."]


@dataclass(frozen=True)
class CountedWord(Word):
    count: Annotated[int | None, INT, "Its occurrences."]


def test_rows_come_back_as_their_type_and_a_column_declared_later_is_empty_in_earlier_rows(tmp_path):
    warehouse = Warehouse(tmp_path)
    earlier, later = (table_of(row, "words", "Words.", 2, RUN_ID) for row in (Word, CountedWord))
    warehouse.append(earlier, [Word("rash"), Word("fever")], run_id="a")
    assert warehouse.load(later) == [CountedWord("fever", None), CountedWord("rash", None)]
    warehouse.append(later, [CountedWord("cough", 2)], run_id="b")
    assert [row.count for row in warehouse.load(later)] == [None, None, 2]
    assert warehouse.load(later, count=2) == [CountedWord("cough", 2)]
