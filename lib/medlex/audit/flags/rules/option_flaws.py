"""Flaws that make an item's options harder to weigh than its subject is."""

import re
from collections.abc import Iterator

from medlex.audit.flags.passage import ItemText, Passage
from medlex.audit.flags.rule import Hit, rule

_THE_OPTIONS = (
    r"(?:of (?:the |these )?|the |these )(?:(?:two|three|four|\d) )?(?:\w+ (?=above|listed|mentioned))?"
    r"(?:above|below|these|them|those|previous|preceding|following|aforementioned|listed|mentioned|others?"
    r"|options?|answers?|choices?|statements?)\b(?:(?<=above)|(?= ?\W*$|,| (?:are|is|can|could|apply|would|will"
    r"|options?|answers?|choices?|statements?|mentioned|listed|given)\b)|(?<=these)(?= \w+\W*$))"
)
_ALL = re.compile(
    rf"^\W*(?:\w+,? ){{0,3}}(?:all|any|each) (?:{_THE_OPTIONS}|above)|^\W*everything (?:above|listed)"
    r"|^\W*(?:they are )?all(?: three| four)?(?: options| answers)?(?: are)?(?: correct| true| right| apply)?\W*$"
)
_NONE = re.compile(
    rf"^\W*(?:\w+,? ){{0,3}}(?:none?|neither) (?:{_THE_OPTIONS}|above)|^\W*(?:answer )?not (?:listed|given)\W*$"
    r"|^\W*(?:none|neither)(?: is| are)?(?: correct| true| apply)?\W*$|^\W*(?:there is )?no (?:correct|right) answer"
)
_CATCH_ALL_WORDS = frozenset(["all", "any", "each", "everything", "none", "non", "neither", "no", "not"])
_LABEL = r"(?:[a-h]|[1-9]|i{1,3}|iv|vi{0,3})"
_JOINERS = (
    r"only|both|and|or|nor|neither|either|but|not|options?|answers?|statements?|choices?|are|is|correct|true|all|of"
)
_LABELS_ONLY = re.compile(rf"(?:\W*\b(?:{_LABEL}|{_JOINERS})\b)+\W*")
_LABELS = re.compile(rf"\b{_LABEL}\b")
_LISTED = re.compile(rf"(?:^|[\s(:;?.])({_LABEL})[.):]\s*[^\W\d]")
_BOTH = re.compile(r"\W*(?:both|(?:both|two|some|more than one) of (?:the above|these|them)|both are \w+)\W*")
_AND = re.compile(r"\s*(?:,\s*and|,|\band\b|&|\+)\s+")

_LIST_SEPARATOR = re.compile(r"[,;](?: and )?|\(\w\)")
_TABLE_ROW = re.compile(
    r"[↑↓:=]|\b(?:increase[ds]?|decrease[ds]?|high|low|normal|elevated|positive|negative)\b|(?<![\w-])\d"
)

_VAGUE = re.compile(
    r"(?<!most )(?<!more )(?<!less )(?<!how )(?<!as )\b(?:usually|often|frequently|sometimes|rarely|seldom|occasionally"
    r"|commonly|generally|infrequently|typically|probably|possibly|at times|from time to time|tends? to)\b"
    r"|^\W*(?:many|some|few|most)\b(?! (?:likely|common|\w+ly))"
)

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_ROMAN = "- i ii iii iv v vi vii viii ix x xi xii"
_NAMED_NUMBERS = {word: value for words in (_SMALL_NUMBERS, _ROMAN) for value, word in enumerate(words.split())}
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*[.,]?\d+)"
_NUMBER = re.compile(
    rf"(?<![\w.-])(?P<value>-?{_DIGITS})(?:\s?[/:]\s?(?P<over>{_DIGITS})|\s?(?:[x×*]\s?10\^?|e)(?P<power>[-+]?\d{{1,2}})\b"
    rf"|\s?(?:-|to)\s?{_DIGITS})?|\b(?P<word>{_SMALL_NUMBERS.replace(' ', '|')})\b"
    rf"|(?:(?<=stage )|(?<=grade )|(?<=class )|(?<=type )|(?<=phase ))(?P<roman>{_ROMAN[2:].replace(' ', '|')})\b"
)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2629800, "year": 31557600}
_APPROXIMATELY = re.compile(
    r"\b(?:about|around|approximately|(?:less|more|greater|fewer) than|over|under)\b|[<>≤≥~$£€.]"
)


def is_catch_all(option: Passage) -> bool:
    return bool(option.words & _CATCH_ALL_WORDS and (_ALL.match(option.plain) or _NONE.match(option.plain)))


def whole(option: Passage, judged: str | None = None, mild: bool = False) -> Hit:
    return Hit(option, 0, len(option.text), judged=judged, mild=mild)


def all_options(item: ItemText) -> str:
    return "\n".join(option.plain for option in item.options)


@rule(
    "flaw",
    "warning",
    "NBME",
    "A candidate who knows that two options are right, or that one is wrong, can settle this one without the rest.",
    "Replace it with a specific option, and ask for the one best answer.",
)
def all_of_the_above(item: ItemText) -> Iterator[Hit]:
    for option in item.options:
        if _ALL.match(option.plain) or _names_every_other(item, option):
            yield whole(option)


@rule(
    "flaw",
    "warning",
    "NBME",
    "It makes the candidate weigh the options against every answer that is not listed.",
    "Replace it with a specific option, such as: No treatment is needed.",
)
def none_of_the_above(item: ItemText) -> Iterator[Hit]:
    for option in item.options:
        is_zero = option.words == {"none"} and option is not item.options[-1]
        if _NONE.match(option.plain) and not is_zero:
            yield whole(option)


@rule(
    "flaw",
    "warning",
    "NBME",
    "The options combine other options or statements, so logic and partial knowledge can find the key.",
    "Give each option one answer of its own.",
)
def k_type(item: ItemText) -> Iterator[Hit]:
    for option in item.options:
        if not _names_every_other(item, option) and _is_combination(item, option):
            yield whole(option)
            return
    lists = [parts for option in item.options if len(parts := _listed_parts(option)) > 2]
    if len(lists) > 2 and all(_overlaps(parts, lists) for parts in lists):
        yield whole(item.options[0], all_options(item), mild=True)


def _listed_parts(option: Passage) -> set[str]:
    """Return the parts of an option that is a list. A row of a table of rises and falls is no list."""
    parts = {part.strip(" .") for part in _LIST_SEPARATOR.split(option.plain)} - {""}
    return set() if _TABLE_ROW.search(option.plain) or any(len(part.split()) > 5 for part in parts) else parts


def _overlaps(parts: set[str], lists: list[set[str]]) -> bool:
    return any(parts & other for other in lists if other is not parts)


def _named_labels(option: Passage) -> set[str]:
    is_short = len(option.plain) < 60
    return set(_LABELS.findall(option.plain)) if is_short and _LABELS_ONLY.fullmatch(option.plain) else set()


def _worded_options(item: ItemText) -> set[str]:
    """Return the labels of the options that say something themselves.

    Among "A and D", "B and C", the letters are vitamins.
    """
    worded = (
        label for label, option in item.by_label.items() if not _named_labels(option) and not is_catch_all(option)
    )
    return {label.lower() for label in worded}


def _names_every_other(item: ItemText, option: Passage) -> bool:
    named = _named_labels(option)
    return len(named) > 2 and named == _worded_options(item) and not option.words & {"not", "neither", "or"}


def _is_combination(item: ItemText, option: Passage) -> bool:
    if named := _named_labels(option):
        combines = option.words & {"only", "both", "neither"} or (
            len(named) > 1 and not re.search(r"\d[./-]\d", option.plain)
        )
        is_said = option.words & {"only", "both", "statements", "options", "correct"}
        return bool(
            combines and (is_said or named <= _worded_options(item) or named <= set(_LISTED.findall(item.stem.plain)))
        )
    parts = set(_AND.split(option.plain.strip(" .").removeprefix("both ")))
    others = {other.plain.strip(" .").removesuffix(" only").removeprefix("only ") for other in item.options}
    return bool(_BOTH.fullmatch(option.plain)) or (len(parts) > 1 and parts <= others)


@rule(
    "flaw",
    "warning",
    "NBME",
    "Readers put very different numbers on such a word, so the option is neither clearly right nor clearly wrong.",
    "Give a figure, or leave the word out.",
)
def vague_term(item: ItemText) -> Iterator[Hit]:
    for statement in item.statements:
        if (found := _VAGUE.search(statement.plain)) and not statement.is_quoted(found.start()):
            yield Hit(statement, *found.span())


@rule(
    "flaw",
    "note",
    "NBME",
    "The options are quantities but are not in order, so the candidate must hunt for the answer.",
    "List them from the smallest to the largest.",
)
def option_order(item: ItemText) -> Iterator[Hit]:
    quantities = [(option, quantity) for option in item.options if (quantity := _quantity(option.plain))]
    if len(quantities) < max(3, len(item.options) - 1) or len({unit for _, (_, unit) in quantities}) > 1:
        return
    values = [value for _, (value, _) in quantities]
    if values not in (sorted(values), sorted(values, reverse=True)):
        first = next(
            option for (option, (value, _)), due in zip(quantities, sorted(values), strict=True) if value != due
        )
        yield whole(first, all_options(item))


def _quantity(text: str) -> tuple[float, str] | None:
    """Return an option's one number, and the words around it. Times are in seconds, and percentages are fractions."""
    numbers = list(_NUMBER.finditer(text))
    if len(numbers) != 1:
        return None
    [found] = numbers
    value = _value(found["value"]) if found["value"] else _NAMED_NUMBERS[found["word"] or found["roman"]]
    value = value / (_value(found["over"] or "1") or 1) * 10.0 ** int(found["power"] or 0)
    around = _APPROXIMATELY.sub("", f"{text[: found.start()]} {text[found.end() :]}").replace("%", " % ")
    words = []
    for word in (word.removesuffix("s") for word in around.split()):
        value *= 0.01 if word == "%" else _SECONDS.get(word, 1)
        words += [] if word == "%" else ["second" if word in _SECONDS else word]
    return value, " ".join(words)


def _value(digits: str) -> float:
    in_thousands = re.fullmatch(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?", digits)
    return float(digits.replace(",", "" if in_thousands else "."))
