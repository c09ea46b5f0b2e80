"""Spark and deltalake take turns at one table: appends, compaction, checkpoints, vacuum."""

from medlex.inputs.tables import ITEMS
from medlex.store.warehouse import Warehouse


def item(number):
    return dict.fromkeys(ITEMS.names, "x") | {
        "id": str(number),
        "labels": ["a", str(number)],
        "options": {"A": str(number)},
        "metadata": None,
    }


def test_spark_goes_on_from_a_table_that_was_compacted_and_vacuumed(spark, tmp_path):
    source, warehouse = Warehouse(tmp_path / "source"), Warehouse(tmp_path / "w")
    source.append(ITEMS, map(item, range(3)))
    frame = source.frame(spark, ITEMS)
    warehouse.append_frame(ITEMS, frame.where("id < 2").repartition(2))
    warehouse.append(ITEMS, [item(3)])
    with warehouse.alone():
        warehouse.tidy(ITEMS, thorough=True)
    assert len([file for file in (tmp_path / "w/items").iterdir() if file.is_file()]) == 1
    warehouse.append_frame(ITEMS, frame.where("id = 2"))
    expected = [item(number) for number in range(4)]
    assert warehouse.rows(ITEMS) == expected
    for stored in (warehouse.frame(spark, ITEMS), spark.read.format("delta").load(warehouse.path(ITEMS))):
        assert sorted((row.asDict() for row in stored.collect()), key=lambda row: row["id"]) == expected
