"""An item's options and key, in the shapes that tables and JSON give them."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from medlex.inputs.cells import as_list, as_prose, as_text, parsed
from medlex.inputs.columns import squashed

# The fields of an option that is an object, the likeliest first.
_TEXT_FIELDS = (
    *("text", "atext", "optiontext", "answertext", "choicetext", "content", "body", "html", "answerhtml"),
    *("option", "choice", "answer", "value", "label", "title", "description", "name"),
)
_NAME_FIELDS = ("label", "letter", "key", "id", "aid", "identifier", "optionid", "choiceid", "answerid", "value")
_MARK_FIELDS = (
    *("correct", "iscorrect", "isanswer", "iskey", "isright", "right", "correctanswer", "iscorrectanswer"),
    *("fraction", "weight", "answerweight", "score", "points", "answer", "key"),
)
_YES = re.compile(r"true|yes|y|x|correct|0*[1-9][\d.]*%?|0?\.\d*[1-9]\d*", re.IGNORECASE)
_NO = re.compile(r"false|no|n|incorrect|-[\d.]+%?|[0.]*%?", re.IGNORECASE)
_NUMBERS = re.compile(r"\[?\s*(?:\"?-?\d{1,2}(?:\.0+)?\"?(?:\s*[,;|]\s*|\s*\]?$))+")


@dataclass(frozen=True)
class ItemOptions:
    texts: dict[str, str] = field(default_factory=dict)
    """By label. An empty option is left out."""
    labels: Sequence[str] = ()
    """Of all options in order, the empty ones too: a key that is a number counts these."""
    marked: Sequence[str] = ()
    """The labels of the options that say of themselves that they are right."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The labels, by the options' own ids."""

    def key(self, given: str, base: int | None) -> str:
        """The key as labels, where it is given by id or position. `base` is the number of the first option."""
        if not given:
            return "; ".join(self.marked)
        if self.names and all(part in self.names for part in _parts(given)):
            return "; ".join(self.names[part] for part in _parts(given))
        if base is None or not self.texts or not (numbers := key_numbers(given)):
            return given
        return "; ".join(self.labels[number - base] for number in numbers if 0 <= number - base < len(self.labels))


def key_numbers(key: str) -> list[int]:
    """Those of a key such as `2`, `2.0` or `[1, 3]`. There are none in any other key."""
    return [int(number) for number in re.findall(r"(?<![.\d])-?\d+", key)] if _NUMBERS.fullmatch(key) else []


def option_label(position: int) -> str:
    return string.ascii_uppercase[position] if position < 26 else str(position + 1)


def read_options(value: Any) -> ItemOptions:
    """From a list, a mapping by label, a list of objects, or a cell that holds one of those or a text with `|`."""
    value = parsed(value)
    if isinstance(value, Mapping):
        # Hugging Face's data sets hold lists side by side.
        if pair := next((pair for pair in (("label", "text"), ("key", "value")) if set(value) == set(pair)), None):
            return _labelled(list(zip(*(as_list(value[key], "[|]") for key in pair), strict=False)))
        if value and all(isinstance(one, list) for one in value.values()) and _field(value, _TEXT_FIELDS):
            return _from_objects([dict(zip(value, one, strict=True)) for one in zip(*value.values(), strict=False)])
        if value and all(isinstance(one, Mapping) for one in value.values()):
            return _from_objects([{"letter": label, **one} for label, one in value.items()])
        if value and all(isinstance(one, bool | int) for one in value.values()) and max(map(len, map(str, value))) > 2:
            return _from_objects([{"text": text, "correct": mark} for text, mark in value.items()])
        is_lettered = all(len(str(label)) == 1 for label in value)  # the order of an object's keys means nothing
        return _labelled(sorted(value.items(), key=lambda one: str(one[0])) if is_lettered else list(value.items()))
    if isinstance(value, list) and value and all(isinstance(one, Mapping) for one in value):
        for label, text in (("label", "text"), ("key", "value")):
            if all(set(one) == {label, text} for one in value):
                return _labelled([(one[label], one[text]) for one in value])
        return _from_objects(value)
    texts = as_list(value, r"\||\n+")
    labels = string.ascii_uppercase if len(texts) <= 26 else map(str, range(1, len(texts) + 1))
    return _labelled(list(zip(labels, texts, strict=False)))


def _labelled(options: list[tuple[Any, Any]]) -> ItemOptions:
    texts = {as_text(label): as_prose(text, True) for label, text in options}
    return ItemOptions({label: text for label, text in texts.items() if text}, list(texts))


def _from_objects(objects: Sequence[Mapping[str, Any]]) -> ItemOptions:
    """They are lettered in their order, whatever they call themselves."""
    options, marked, names = [], [], {}
    for position, one in enumerate(objects):
        label = option_label(position)
        rest = {name: value for name, value in one.items() if not isinstance(value, bool) and as_text(value)}
        unknown = (name for name in rest if squashed(str(name)) not in (*_NAME_FIELDS, *_MARK_FIELDS))
        text_field = _field(rest, _TEXT_FIELDS) or max(unknown, key=lambda name: len(str(rest[name])), default=None)
        text = rest.pop(text_field, "") if text_field else ""
        if isinstance(text, Mapping) and (inner := _field(text, _TEXT_FIELDS)):
            text = text[inner]
        options.append((label, text))
        if name_field := _field(rest, _NAME_FIELDS):
            names[as_text(rest[name_field])] = label
        marks = {name: as_text(value) for name, value in one.items() if name not in (text_field, name_field)}
        marks = {name: mark for name, mark in marks.items() if _YES.fullmatch(mark) or _NO.fullmatch(mark)}
        if (mark_field := _field(marks, _MARK_FIELDS)) and _YES.fullmatch(marks[mark_field]):
            marked.append(label)
    plain = _labelled(options)
    return ItemOptions(plain.texts, plain.labels, marked, names)


def _field(option: Mapping[str, Any], wanted: Sequence[str]) -> str | None:
    present = {squashed(str(name)): name for name in option}
    return next((present[name] for name in wanted if name in present), None)


def _parts(key: str) -> list[str]:
    return as_list(key, r"\s*[,;|]\s*")
