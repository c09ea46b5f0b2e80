"""Reading users' files as an ingest does, with no Spark."""

import zipfile

from medlex.inputs.readers import read_records
from medlex.inputs.rows import Reject
from medlex.inputs.settings import InputSettings


def outcomes(path, kind="items", **settings):
    for place, found in read_records([path], kind, InputSettings(**settings)):
        yield (
            place,
            found
            if isinstance(found, Reject)
            else {k: v for k, v in vars(found).items() if k not in ("source", "revision")},
        )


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
