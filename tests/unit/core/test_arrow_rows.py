import pyarrow as pa

from medlex.core.arrow import python_rows


def test_maps_become_dicts_at_any_depth_and_stay_apart_from_nulls():
    counts = pa.map_(pa.string(), pa.int32())
    schema = pa.schema({"id": pa.string(), "map": counts, "list": pa.list_(counts), "in": pa.map_(pa.string(), counts)})
    rows = [
        {"id": "a", "map": {"x": 1, "y": None}, "list": [{"x": 2}], "in": {"z": {"x": 3}}},
        {"id": None, "map": {}, "list": [], "in": {}},
        {"id": "c", "map": None, "list": None, "in": None},
    ]
    assert python_rows(pa.Table.from_pylist(rows, schema)) == rows
