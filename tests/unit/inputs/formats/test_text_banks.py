"""Banks as people type them, in text files and in Word."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from bank_files import ITEMS, aiken, saved, starred, understood
from medlex.core.errors import InputError
from medlex.inputs.formats import limits
from reading import outcomes, records, rejects, write, write_zip

TWO = [
    ("A man has pain. Why?", ["Gout", "A sprain", "Flu"], 1),
    ("A girl coughs. Why?", ["Asthma", "Croup", "Smoke"], 2),
]


def typed(number="{n}. ", option="{a}. {text}", right=None, after="", gap="\n", join="\n"):
    def one(n, stem, options, key):
        forms = [right if at == key and right else option for at in range(3)]
        shown = (form.format(a="abc"[at], A="ABC"[at], n=at + 1, text=options[at]) for at, form in enumerate(forms))
        ending = after.format(A="ABC"[key], a="abc"[key], n=key + 1, text=options[key])
        return f"{number.format(n=n)}{stem}\n{join.join(shown)}\n{ending}"

    return gap.join(one(n, *item) for n, item in enumerate(TWO, 1))


@pytest.mark.parametrize(
    "text",
    [
        typed("", "{A}) {text}", after="ANSWER: {A}\n", gap=""),
        "Spring exam\n\n" + typed("", "{A}.{text}", after="\nanswer:{a}\n"),
        typed("", right="*{a}. {text}"),
        typed(right="{a}. *{text}", gap=""),
        typed("{n}) ", "  ({a}) {text}", right="  ({a}) {text} *"),
        typed("Q{n}: ", right="{a}. {text} (correct)"),
        typed("Question {n}\n", "{A} - {text}", after="Correct answer: {A}. {text}\n"),
        typed("{n}\t", "{A}\t{text}", after="ANS: {A}\n", gap="\n\n\n"),
        typed("### Question {n}\n\n", "- {A}) {text}", after="\n**Answer:** {A}\n"),
        typed(after="Answer: {text}\n"),
        typed(after="Key: {n}\n"),
        typed("Question {n}. ", after="Correct answer: {A}\n").replace(" ", "\u00a0"),
        typed(option="({A}) {text}", join=" ", after="The correct answer is {A}.\n"),
        typed("Q{n}. ", "{n}) {text}", after="Answer: {n}\n"),
        typed(join="\n\n") + "\nAnswer key\n1. B\n2. C\n",
        typed() + "\nANSWERS:\n1-b, 2-c",
        typed() + "\nAnswers and explanations\n1. B. It is common.\nIt heals.\n2. C. It is rare.",
        "Final\n1. Use a pen.\n2. Do not talk.\n\nPart 1\n" + typed(right="*{a}. {text}", gap="\nPart 2\n\n"),
        typed(after="Answer: {A}\nExplanation: Two reasons:\n1. It is so.\n2. It fits.\nA. is wrong.\nB. is not.\n"),
        typed("Type: MC\nTitle: x\n{n}. ", right="*{a}. {text}\n@ Well done."),
    ],
)
def test_every_way_of_typing_gives_the_same_questions(tmp_path, text):
    assert understood(records(write(tmp_path / "a.txt", text))) == TWO


@pytest.mark.parametrize("write_bank", [aiken, starred])
@pytest.mark.parametrize(
    "more",
    [
        "Findings:\n1. Fever\n2. Cough\n3. Rash",
        "A. fumigatus grows.",
        "E. coli grows.\n1.5 mg is given.",
        "Key: N = normal",
    ],
)
def test_lines_of_a_stem_that_look_like_labels_stay_in_it(tmp_path, write_bank, more):
    items = [(f"{stem}\n{more}\nWhat next?", options, key) for stem, options, key in ITEMS]
    assert understood(records(write(tmp_path / "a.txt", write_bank(items)))) == items


def test_shared_vignettes_notes_and_other_kinds_of_question(tmp_path):
    text = """Questions 1-2 refer to this case: A man falls.
1. Why?
a) Drink, which he takes
   every night
b) Ice
Answer: A and B
Topic: Falls
2. Explain.

3. Name the bone.
Answer: Femur

Case 2
A 5-year-old boy limps.

4. Where?
a) Hip
b) Knee
Answer: E
5. When?
a) Now
b) Later
"""
    path = write(tmp_path / "a.txt", text)
    assert [(one["text"], one["answer"], one["metadata"]) for one in records(path)] == [
        ("A man falls.\nWhy?", "A; B", {"topic": "Falls"}),
        ("A man falls.\nExplain.", None, {}),
        ("Name the bone.", "Femur", {}),
        ("A 5-year-old boy limps.\nWhen?", None, {}),
    ]
    assert records(path)[0]["options"]["A"] == "Drink, which he takes every night"
    assert rejects(path) == {16: "states a key that is none of its options"}


def test_a_file_of_one_item_keeps_its_path_for_an_id(tmp_path):
    write(tmp_path / "one.txt", aiken(ITEMS[:1]))
    write(tmp_path / "prose.txt", "A man has:\na) fever\nb) cough\nWhy?")
    assert [(one["id"], one["answer"]) for one in records(tmp_path)] == [("one", "A"), ("prose", None)]


def test_each_kind_of_gift_question(tmp_path):
    text = r"""$CATEGORY: $course$/top/Chest

// question: 12  name: a
// [id:C-1] [tag:lung]
::a::[html]<p>He is <b>ill</b> \{x\}&#39;s.</p>{
  ~%50%One#no

  ~%50%Two ~%-100%Three ####All}
::Q2:: It is so.{FALSE#no}
She has {~flu =a cold} today.

Just words.

Match.{=lung -> air =gut -> food}

How many? {#3:1}

Name it.{=flu =influenza}

Discuss.{}

Broken {=a ~b
"""
    path = write(tmp_path / "a.gift", text)
    found = records(path)
    assert [(one["text"], list(one["options"].values()), one["answer"]) for one in found] == [
        ("He is ill {x}'s.", ["One", "Two", "Three"], "A; B"),
        ("It is so.", ["True", "False"], "B"),
        ("She has ____ today.", ["flu", "a cold"], "B"),
        ("Match.", ["air", "food"], "lung: A; gut: B"),
        ("How many?", [], "3"),
        ("Name it.", [], "flu; influenza"),
        ("Discuss.", [], None),
    ]
    assert (found[0]["id"], found[1]["id"], found[0]["labels"]) == ("C-1", "Q2", ["lung"])
    assert found[-1]["metadata"] == {"category": "Chest"}
    assert [reason[:16] for reason in rejects(path).values()] == ["is a description", "has a brace that"]


@pytest.mark.parametrize(("name", "separator"), [("a.txt", "\t"), ("a.tsv", "\t"), ("a.csv", ";")])
def test_each_kind_of_blackboard_row(tmp_path, name, separator):
    rows = [
        "ma|<p>Which?</p>|a|Correct|b|incorrect|c|CORRECT||",
        "TF|So?|false",
        "ORD|Order.|x|y",
        "MAT|Match.|lung|air",
    ]
    rows += [
        "FIB_PLUS|[a] [b]|a|x|y||b|z",
        "NUM|How many?|3|1",
        'ESS|"Discuss.\n\n1\n2\n3\n4\n5\n6\n7\n8\n9\n0"|Model',
        "MC|Odd?|a|maybe",
        "Stray words",
    ]
    path = write(tmp_path / name, "\r\n".join(rows).replace("|", separator))
    assert [one["answer"] for one in records(path)] == ["A; C", "B", "A; B", "lung: A", "a: x; a: y; b: z", "3", None]
    assert (records(path)[0]["text"], list(rejects(path))) == ("Which?", [19, 20])


def test_a_pool_of_blackboard_6_and_other_dat_files(tmp_path):
    answers = "".join(f'<ANSWER id="a{at}"><TEXT>{text}</TEXT></ANSWER>' for at, text in enumerate(TWO[0][1]))
    write(
        tmp_path / "res1.dat",
        f"<POOL><QUESTION_MULTIPLECHOICE><BODY><TEXT>{TWO[0][0]}</TEXT></BODY>{answers}"
        '<GRADABLE><CORRECTANSWER answer_id="a1"/></GRADABLE></QUESTION_MULTIPLECHOICE></POOL>',
    )
    write(tmp_path / "scores.dat", "1 2 3")
    (_, item), (_, other) = outcomes(tmp_path)
    assert (understood([item]), other.fault) == (TWO[:1], False)


def test_word_with_automatic_lists_a_table_and_tracked_changes(tmp_path):
    document, w = docx.Document(), nsdecls("w")
    levels = (
        f'<w:lvl w:ilvl="{at}"><w:numFmt w:val="{form}"/></w:lvl>' for at, form in enumerate(["decimal", "lowerLetter"])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {w} w:abstractNumId="77">{"".join(levels)}</w:abstractNum>'))
    list_id = numbering.add_num(77).numId

    def listed(text, level):
        paragraph = document.add_paragraph(text)
        place = f'<w:numPr {w}><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
        paragraph._p.get_or_add_pPr().append(parse_xml(place))
        return paragraph

    document.add_heading("Spring exam")
    for stem, options, key in TWO:
        paragraph = listed(stem, 0)
        paragraph._p.append(parse_xml(f"<w:del {w}><w:r><w:delText>Old</w:delText></w:r></w:del>"))
        paragraph._p.append(parse_xml(f"<w:ins {w}><w:r><w:t>!</w:t></w:r></w:ins>"))
        if key == 1:
            document.add_paragraph().add_run()._r.append(parse_xml(f"<w:drawing {w}/>"))
        name, value = document.add_table(1, 2).rows[0].cells
        name.text, value.text = "WBC", "10"
        value.paragraphs[0].add_run("9").font.superscript = True
        for at, option in enumerate(options):
            listed(option, 1).runs[0].font.highlight_color = 7 if at == key else None
    found = records(write(tmp_path / "a.docx", saved(document)))
    assert understood(found) == [(f"{stem}!\nWBC  10^9", options, key) for stem, options, key in TWO]
    assert [one["metadata"] for one in found] == [{"media": "picture"}, {}]


def test_word_with_bullets_for_options_and_keys_listed_for_sections_that_start_over(tmp_path):
    document = docx.Document()
    for stem, options, _ in TWO:
        document.add_paragraph(f"1. {stem}")
        for option in options:
            document.add_paragraph(option, "List Bullet")
    document.add_paragraph("Answers\n1. B\n1. C")
    assert understood(records(write(tmp_path / "a.docx", saved(document)))) == TWO


def test_a_word_document_without_questions_and_the_limits(tmp_path, monkeypatch):
    (document := docx.Document()).add_paragraph("Notes for authors.")
    assert rejects(write(tmp_path / "a.docx", saved(document))) == {None: "has no numbered questions"}
    document.element.body.insert(0, parse_xml(f"<w:sdt {nsdecls('w')}>{'<w:sdt>' * 220}{'</w:sdt>' * 221}"))
    with pytest.raises(InputError, match="nested deeper"):
        records(write(tmp_path / "a.docx", saved(document)))
    with pytest.raises(InputError, match="XML entities"):
        records(write_zip(tmp_path / "a.docx", {"word/document.xml": "<!DOCTYPE a><a/>"}))
    monkeypatch.setattr(limits, "LARGEST_WHOLE", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        records(write(tmp_path / "a.txt", aiken(ITEMS)))
