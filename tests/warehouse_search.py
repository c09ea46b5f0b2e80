"""Searching every file of a warehouse, decoded, for words that should be gone."""

import pyarrow.parquet as pq


def files_with(folder, *words):
    """The files whose path, bytes or decoded Parquet rows have any of the words, by their paths in the folder."""
    found = []
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        name = str(file.relative_to(folder))
        content = name + file.read_bytes().decode("latin-1")
        if file.suffix == ".parquet":
            content += str(pq.ParquetFile(file).read().to_pydict())
        if any(word.lower() in content.lower() for word in words):
            found.append(name)
    return found


def tables_with(folder, *words):
    return {name.partition("/")[0] for name in files_with(folder, *words)}
