import pickle
import random
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from medlex.audit.flags.history import is_open, with_history
from medlex.audit.flags.rule import GUIDES
from medlex.audit.flags.rulebook import Rulebook, read_house_style
from medlex.audit.flags.term_rules import _context, packaged_terms
from medlex.audit.item import Item
from medlex.audit.review.tables import Verdict
from medlex.core.errors import InputError

BOOK = Rulebook()
ITEM = Item("q1", "An elderly addict denies pain. Which client is not at risk?", {"A": "A junkie", "B": "A nurse"}, "A")


def verdict(word):
    return Verdict("", "", word, None, None, datetime.now())


def styled(tmp_path, text):
    (tmp_path / "style.toml").write_text(text)
    return Rulebook(read_house_style(tmp_path / "style.toml"))


def test_a_house_style_switches_off_changes_allows_and_adds(tmp_path):
    book = styled(
        tmp_path,
        'off = ["flaw"]\nallow = ["Elderly"]\n[severity]\nDenies = "Error"\nsubstance_label = "off"\n'
        '[[terms]]\navoid = ["client", "service-user"]\nuse = "patient"\nunless = ["client server"]',
    )
    flags = pickle.loads(pickle.dumps(book)).flags(ITEM)
    assert [(f.rule, f.severity, f.replacement) for f in flags] == [
        ("denies", "error", None),
        ("house_style", "warning", "patient"),
    ]
    assert [flag.text for flag in book.flags(Item("q", "A Service User waits. A client-server link."))] == [
        "Service User"
    ]


def test_a_house_term_is_plain_text(tmp_path):
    book = styled(tmp_path, '[[terms]]\navoid = ["HIV+", "D & C?"]\nuse = "{9} \\\\1"')
    assert [flag.replacement for flag in book.flags(Item("q", "HIV? He is HIV+. D & C."))] == ["{9} \\1"] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('off = ["denys"]', "Did you mean 'denies'"),
        ('[severity]\ndenies = "fatal"', "severity.denies"),
        ('[[terms]]\navoid = "?"', "letter"),
        ('of = ["denies"]', "Did you mean 'off'"),
        ("off = [denies]", "double quotes"),
    ],
)
def test_a_faulty_house_style_names_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        styled(tmp_path, text)


def test_a_verdict_outlives_other_edits_and_lapses_with_its_own_wording():
    first = with_history(BOOK.flags(ITEM), [], {})
    addict, junkie = (flag for flag in first if flag.rule == "substance_label")
    verdicts = {flag.flag_id: verdict("ignore") for flag in (addict, junkie)} | {"rule:denies": verdict("ignore")}
    edited = replace(ITEM, stem=f"It is night. {ITEM.stem}", options={"A": "A crackhead", "B": "A nurse"})
    second = with_history(BOOK.flags(edited), first, verdicts)
    assert {(f.text, f.status, is_open(f)) for f in second if f.rule in ("substance_label", "denies")} == {
        ("addict", "persisting", False),
        ("denies", "persisting", False),
        ("crackhead", "new", True),
        ("junkie", "resolved", False),
    }
    assert "junkie" not in {flag.text for flag in with_history(BOOK.flags(edited), second, verdicts)}


def test_flag_ids_never_change():
    assert [flag.flag_id for flag in BOOK.flags(Item("q1", "He denies pain."))] == ["fa829a35521134c1"]


def test_any_text_gives_flags_with_true_spans_and_distinct_ids():
    terms = [word for term in packaged_terms() for word in term.find.replace("|", " ").replace(",", " ").split()]
    words = [
        *terms,
        *[
            "İ",
            "ß",
            "ﬁ",
            "😀",
            "\n",
            ".",
            "?",
            "'",
            '"',
            "(",
            ")",
            "_",
            "___",
            "1/0",
            "1e99",
            "-1,000",
            "A",
            "B",
            "I.",
            "and",
            "not",
            "an",
            "Black",
            "from",
            "India",
        ]
        * 20,
    ]
    draw = random.Random(1)
    for _ in range(400):
        stem, *options = (" ".join(draw.choices(words, k=draw.choice(sizes))) for sizes in [(0, 40), *[(0, 1, 3)] * 4])
        item = Item("q", stem, dict(zip("ABCD", options, strict=True)), draw.choice(["A", "E", None]))
        flags = BOOK.flags(item)
        assert len({flag.flag_id for flag in flags}) == len(flags)
        for flag in flags:
            text = stem if flag.field == "stem" else item.options[flag.field[-1]]
            assert flag.text == text[flag.start : flag.end] != ""


def test_every_term_is_well_formed():
    for term in packaged_terms():
        for field in ("preceded_by", "not_preceded_by", "followed_by", "not_followed_by", "near", "not_near"):
            assert _context("{}", getattr(term, field) or "")
        assert term.rule.guide in GUIDES


def test_the_docs_list_every_rule():
    page = (Path(__file__).parents[4] / "docs/reference/rules.md").read_text()
    assert [name for name in BOOK.rules if f"`{name}`" not in page] == []
