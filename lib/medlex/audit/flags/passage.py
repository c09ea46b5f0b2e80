"""An item's text in the forms that rules read. Each form is worked out once, and only if a rule asks for it."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from medlex.audit.flags.tables import STEM, option_field
from medlex.audit.item import Item
from medlex.text.patients.language import fold, sentence_end, sentence_start

T = TypeVar("T")

WORD = re.compile(r"[^\W_]+")
_PUNCTUATION = bytes(code if chr(code).isalnum() else 32 for code in range(256))
# These start with the character that they look for, which makes the search several times quicker.
_QUOTED = re.compile(r"""\"(?<![\w.,?!]")[^"\n]{1,400}"|'(?<![\w.,?!]')(?:[^'\n]|(?<=\w)'(?=\w)){1,400}'(?!\w)""")
_SENTENCE_START = re.compile(
    r"[.?!\n](?:(?<=\n)\s*(?=[A-Z])|(?<!\n)(?<!\b[A-Z]\.)"
    r"(?<!\b[DM]r\.)(?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)[\"'”’)]*\s+)"
)
_NEGATION = re.compile(r"\b(?:no|not|never|den(?:y|ies|ied|ying)|without|negative|nor|neither|none)\b|n't\b")
_NEW_CLAUSE = re.compile(r"[;\n]|\b(?:but|however|although|except|who|presents|comes|is brought)\b")
_NEGATED_AFTER = re.compile(r"[\w /]{0,25}(?::|\bis|\bwas|\bare)\s*(?:no|none|never|denie[sd]|negative)\b")
_TRUTH = frozenset(["true", "false"])


class Passage:
    """The stem or one option. `plain` is its text in lower case, with every character at the same offset."""

    def __init__(self, field: str, text: str) -> None:
        self.field = field
        self.text = text
        self.plain = fold(text)
        # The first way is three times as quick, and this is most of what a clean item costs.
        if self.plain.isascii():
            self.words = frozenset(self.plain.encode().translate(_PUNCTUATION).decode().split())
        else:
            self.words = frozenset(WORD.findall(self.plain))

    def before(self, at: int) -> str:
        """The sentence up to an offset."""
        return self.plain[sentence_start(self.plain, at) : at]

    def after(self, at: int) -> str:
        """The rest of the sentence."""
        return self.plain[at : sentence_end(self.plain, at)]

    def is_quoted(self, at: int) -> bool:
        """Whether the wording here is somebody's speech, and so not the writer's."""
        return any(start < at < end for start, end in self._quotations)

    def is_negated(self, start: int, end: int) -> bool:
        clause = _NEW_CLAUSE.split(self.before(start))[-1]
        return bool(_NEGATION.search(clause) or _NEGATED_AFTER.match(self.plain, end))

    @cached_property
    def _quotations(self) -> list[tuple[int, int]]:
        """A passage that is quoted as a whole has only been pasted that way."""
        spans = [found.span() for found in _QUOTED.finditer(self.plain)]
        return [(start, end) for start, end in spans if end - start < len(self.plain.strip())]


class ItemText:
    def __init__(self, item: Item) -> None:
        self.item = item
        self.stem = Passage(STEM, item.stem)
        self.by_label = {label: Passage(option_field(label), text) for label, text in item.options.items() if text}
        self.options = list(self.by_label.values())
        self.key = self.by_label.get(item.key or "") or next((o for o in self.options if o.text == item.key), None)
        self.distractors = [option for option in self.options if option is not self.key]
        self._shared: dict[Callable[..., Any], Any] = {}

    def shared(self, work: "Callable[[ItemText], T]") -> T:
        """What `work` makes of this item, for several rules to use."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    @cached_property
    def lead_in(self) -> tuple[int, int]:
        """The span of the stem's last question or, if it asks none outside quotes, of its last sentence."""
        text = self.stem.text.rstrip()
        asked = text.rfind("?")
        if asked < 0 or (len(text) - asked > 2 and self.stem.is_quoted(asked)):
            asked = len(text) - 1
        starts = [found.end() for found in _SENTENCE_START.finditer(text, max(0, asked - 400), asked)]
        return starts[-1] if starts else max(0, asked - 400), asked + 1

    @cached_property
    def statements(self) -> list[Passage]:
        """What the candidate must judge: the options or, in a true-or-false item, the stem."""
        is_true_or_false = self.options and all(option.words and option.words <= _TRUTH for option in self.options)
        return [self.stem] if is_true_or_false else self.options
