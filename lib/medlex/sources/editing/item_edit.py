"""An edit of one item, and the reasons for which it may be left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from medlex.sources.records import Record

NOT_FOUND = "is not in the file, or has changed since the proposal"
CHANGED = "has changed since the proposal"
SHARED = "shares the text that would change with another item"
NOT_WRITABLE = "cannot be written as proposed: the text is in a formula or another file, or the format cannot hold it"


@dataclass(frozen=True)
class ItemEdit:
    """`before` and `after` are the stem. Options are by letter, and those that do not change may be left out."""

    id: str
    before: str
    after: str
    options_before: Mapping[str, str] = field(default_factory=dict)
    options_after: Mapping[str, str] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    """New values for columns that the item has, by the names that they are stored under."""
    edit_id: str = ""

    def applied_to(self, record: Record) -> Record:
        """A key that is the text of an option follows that option."""
        options = record.options | dict(self.options_after)
        followed = (options[label] for label, text in record.options.items() if text == record.answer)
        answer = record.answer if record.answer in record.options else next(followed, record.answer)
        metadata = record.metadata | {name: self.metadata[name] for name in self.metadata if name in record.metadata}
        return replace(record, text=self.after, options=options, answer=answer, metadata=metadata)
