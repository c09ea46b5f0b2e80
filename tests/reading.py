"""Reading users' files as an ingest does, with no Spark."""

import zipfile

from medlex.sources.discovery import discover
from medlex.sources.readers import read_source
from medlex.sources.records import InputSettings, Layout
from medlex.sources.rows import Reject


def outcomes(path, kind="items", **settings):
    layout = Layout(kind, InputSettings(**settings))
    for source in discover([path], kind)[0]:
        for place, row in read_source(source, layout):
            try:
                yield place, {key: value for key, value in layout.record(row, place).items() if key != "source"}
            except Reject as reject:
                yield place, reject


def records(path, kind="items", **settings):
    return [found for _, found in outcomes(path, kind, **settings) if isinstance(found, dict)]


def rejects(path, kind="items", **settings):
    """Each reason, by its line."""
    return {place.line: found.reason for place, found in outcomes(path, kind, **settings) if isinstance(found, Reject)}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path
