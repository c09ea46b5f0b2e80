"""The totals that `tally` finds with Spark, counted in this process for a dry run. It holds hashes, and no text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from medlex.inputs.records import NO_TEXT, Record, split_long
from medlex.inputs.rows import DELETED, Deletion, Place, Reject, Revision
from medlex.inputs.totals import Remark, Totals, clash_error


class StoredVersion(NamedTuple):
    content_hash: str
    text_hash: str
    source: str


class _ReadVersion(NamedTuple):
    content_hash: str
    text_hash: str
    place: Place
    revision: Revision | None
    warnings: tuple[str, ...]


class _Remarks:
    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._first: dict[str, tuple[tuple[str, int], Remark]] = {}

    def add(self, text: str, place: Place, remedy: str = "", fault: bool = False) -> None:
        self._counts[text] += 1
        order = place.file, place.line or 0
        if text not in self._first or order < self._first[text][0]:
            self._first[text] = order, Remark(text, 0, str(place), remedy, fault)

    def listed(self) -> list[Remark]:
        return [replace(self._first[text][1], rows=rows) for text, rows in self._counts.items()]


def tally_locally(
    found: Iterable[tuple[Place, Record | Reject]], stored: Mapping[str, StoredVersion], append: bool, is_reread: bool
) -> Totals:
    """The arguments are as for `Tally`. An id with two contents is raised."""
    versions: dict[str, list[_ReadVersion]] = defaultdict(list)
    deleted_at: dict[str, str] = {}
    reasons, warnings, rejected_ids = _Remarks(), _Remarks(), set()
    for place, one in found:
        if isinstance(one, Deletion):
            deleted_at[one.id or ""] = max(one.position, deleted_at.get(one.id or "", ""))
        elif isinstance(one, Reject):
            reasons.add(one.reason, place, one.remedy, one.fault)
            rejected_ids.add(one.id)
        else:
            for part in split_long(one):
                versions[part.id].append(
                    _ReadVersion(part.content_hash, part.text_hash, place, part.revision, part.warnings)
                )

    deleted = {
        identity
        for identity, position in deleted_at.items()
        if all(one.revision.position < position for one in versions.get(identity, ()) if one.revision)
    }
    for version in (one for identity in deleted for one in versions.pop(identity, ())):
        reasons.add(DELETED, version.place, Reject.remedy)
    for version in (one for some in versions.values() for one in some):
        for warning in version.warnings:
            warnings.add(warning, version.place)

    now = _latest(versions)
    staying = {
        identity: version.content_hash
        for identity, version in stored.items()
        if (append or identity in rejected_ids) and identity not in deleted
    }
    after = staying | {identity: version.content_hash for identity, version in now.items()}
    missing = [version for identity, version in stored.items() if identity not in after]
    if is_reread:
        texts, files = {one.text_hash for one in now.values()}, {one.place.file for one in now.values()}
        missing = [one for one in missing if one.text_hash not in texts and one.source not in files]
    unchanged = sum(after.get(identity) == version.content_hash for identity, version in stored.items())
    rejects = reasons.listed()
    return Totals(
        kept=len(now),
        rejected=sum(reason.rows for reason in rejects),
        duplicates=sum(map(len, versions.values())) - len(now),
        empty=sum(reason.rows for reason in rejects if reason.text == NO_TEXT),
        added=len(after) - unchanged,
        retired=len(stored) - unchanged,
        current=len(after),
        faults=sum(reason.rows for reason in rejects if reason.fault),
        deleted=len(deleted),
        stored=len(stored),
        missing=len(missing),
        reasons=rejects,
        warnings=warnings.listed(),
    )


def _latest(versions: Mapping[str, list[_ReadVersion]]) -> dict[str, _ReadVersion]:
    latest, clashes = {}, {}
    for identity, some in versions.items():
        if len(some) > 1:
            newest = max((one.revision for one in some if one.revision), default=None)
            rivals = sorted((one for one in some if one.revision in (None, newest)), key=lambda one: str(one.place))
            if other := next((one for one in rivals if one.content_hash != rivals[0].content_hash), None):
                clashes[identity] = rivals[0], other
            some = rivals
        latest[identity] = some[0]
    if clashes:
        one, other = clashes[identity := min(clashes)]
        raise clash_error(identity, (str(one.place), str(other.place)), one.text_hash != other.text_hash, len(clashes))
    return latest
