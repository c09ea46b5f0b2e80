import gzip
import re
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from medlex.audit.paper.entities import crf
from medlex.audit.paper.entities.dictionary import load_dictionary, longest_matches
from medlex.audit.paper.entities.settings import DictionaryLists, EntitySettings
from medlex.audit.paper.entities.sources import open_source
from medlex.audit.paper.entities.spans import Document, Entity, from_tags, read_iob, score, type_key
from medlex.audit.paper.entities.tagger import abbreviations, split_sentences
from medlex.audit.paper.explanations.tables import ENTITY_SCORES
from medlex.core.errors import InputError
from medlex.store.warehouse import Warehouse
from support import run, summary
from tiny_bert import write_tiny_bert

IOB = "The\tO\nrenal\tB-Organ\npelvis\tI-Organ\n,\tO\n\np53\tB-Gene\n"
READ = [Document("The renal pelvis ,\np53", [Entity(4, 16, "Organ"), Entity(19, 22, "Gene")])]


@pytest.mark.parametrize(
    "tags", ["B-X I-X B-X O B-Y", "I-X I-X B-X O I-Y", "B-X E-X S-X O S-Y", "b_X l_X u_X o u_Y", "X X B-X O Y"]
)
def test_every_tagging_scheme_gives_the_same_entities(tags):
    found = from_tags((at, at + 1, tag) for at, tag in enumerate(tags.split()))
    assert found == [(0, 2, "X"), (2, 3, "X"), (4, 5, "Y")]


@pytest.mark.parametrize(
    "text",
    [
        IOB,
        "\ufeff" + IOB.replace("\n", "\r\n"),
        IOB.replace("\t", " NN "),
        re.sub(r"(\S+)", r'"\1"', IOB),
        IOB.replace("renal\tB-Organ\npelvis\tI", "renal pelvis\tB"),
        "-DOCSTART- -X- O\n\n" + IOB.replace("\t", " "),
        "token\ttag\n" + IOB.replace("\n\n", "\n\t\n# sentence 2\n"),
        "Word,Tag\n" + IOB.replace(",", '","').replace("\t", ",").replace("\n\n", "\n,\n"),
    ],
)
def test_iob_files_are_read_as_they_are_saved(text, tmp_path):
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(text.encode()))
    assert read_iob(tmp_path / "a.tsv.gz") == READ


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no tagged"), ("a\tO\n", "no tagged"), (IOB + "liver\n", "Line 7"), ("1\ta\tO\n2\tb\tB-X\n", "only numbers")],
)
def test_a_faulty_iob_file_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "a.tsv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_iob(tmp_path / "a.tsv")


def test_the_real_test_set_has_an_entity_for_each_opening_tag(shared):
    path = shared / "data/entities/bionlp13cg-test.tsv.gz"
    entities = [entity for document in read_iob(path) for entity in document.entities]
    assert len(entities) == gzip.decompress(path.read_bytes()).count(b"\tB-")
    assert {type_key(entity.type) for entity in entities} == set(DictionaryLists.model_fields)


def test_an_entity_is_right_only_with_its_exact_place_and_type():
    gold = [[Entity(0, 5, "Multi-tissue"), Entity(6, 9, "Cell")], [Entity(0, 3, "Cell")]]
    found = [[Entity(0, 5, "MULTI_TISSUE"), Entity(6, 8, "Cell"), Entity(0, 3, "Cell")], [Entity(0, 3, "Organ")]]
    overall, *types = score(gold, found)
    assert [getattr(overall, name) for name in ("precision", "recall", "f1")] == pytest.approx([1 / 4, 1 / 3, 2 / 7])
    assert {row.type: row.f1 for row in types} == {"cell": 0, "multi_tissue": 1, "organ": 0}


@given(st.text("aB1.?- \n(é😀", max_size=40))
def test_tokens_cover_all_but_the_spaces(text):
    tokens = [text[start:end] for sentence in split_sentences(text) for start, end in sentence]
    assert "".join(tokens) == "".join(text.split())


def test_an_abbreviation_is_tied_to_its_long_form():
    tokens = ["in", "renal", "cell", "cancer", "(", "RCC", ")", "and", "(", "XYZ", ")"]
    assert list(abbreviations(tokens)) == [("RCC", ["renal", "cell", "cancer"])]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_field_agrees_with_listing_every_path(seed):
    random, (uses, allowed) = np.random.default_rng(seed), crf._layout(2)
    weights, moves = (random.normal(size=shape).astype(np.float32) for shape in ((4, crf.columns(2)), allowed.shape))
    scores, odds = weights @ uses.T, np.exp(moves) * allowed
    paths = {
        path: np.exp(scores[range(4), path].sum()) * np.prod([odds[step] for step in pairwise((0, *path, 0))])
        for path in product(range(len(allowed)), repeat=4)
    }
    chances, steps, total = np.zeros(scores.shape), np.zeros(moves.shape), sum(paths.values())
    for path, weight in paths.items():
        chances[range(4), path] += weight / total
        np.add.at(steps, ((0, *path), (*path, 0)), weight / total)
    counted = np.zeros_like(moves)
    assert crf._expected(scores, odds, counted) == pytest.approx(chances, abs=1e-4)
    assert counted == pytest.approx(steps, abs=1e-4)
    best = crf.Field(weights, moves).best(sparse.csr_array(np.eye(4, dtype=np.float32)), np.array([0, 4]))
    assert tuple(best) == max(paths, key=paths.get)


@pytest.fixture
def iob(tmp_path):
    organs, drugs = ["liver", "left lung", "spleen"], ["atenolol", "propranolol", "timolol"]
    lines = []
    for organ, drug in product(organs, drugs):
        placed = [f"{word}\t{'I' if at else 'B'}-Organ" for at, word in enumerate(organ.split())]
        lines += ["The\tO", *placed, "clears\tO", f"{drug}\tB-Simple_chemical", ".\tO", ""]
    (tmp_path / "train.tsv").write_text("\n".join(lines * 3))
    return tmp_path / "train.tsv"


@pytest.mark.slow
def test_a_trained_tagger_is_repeatable_and_tags_words_that_it_never_saw(iob, tmp_path):
    first, second, store = tmp_path / "first.npz", tmp_path / "second.npz", ("--warehouse", tmp_path / "w")
    trained = summary("entities", "train", iob, "--dev", iob, "--out", first, *store)
    assert (trained["sentences"], trained["entities"], trained["scores"]["f1"]) == (27, 54, 1)
    assert len(Warehouse(tmp_path / "w").rows(ENTITY_SCORES)) == 3
    assert run("entities", "train", iob, "--out", second, *store).status == 0
    assert np.array_equal(np.load(first)["weights"], np.load(second)["weights"])
    tagged = run("entities", "tag", "The left lung clears nadolol.", "--entities", first, *store)
    assert tagged.out.splitlines()[1:] == ["  left lung: organ", "  nadolol: simple_chemical"]
    assert "1.0000" in run("entities", "score", iob, "--entities", first, *store).out
    assert open_source(EntitySettings(source=str(first)), "cpu").find([{"text": " "}]) == [[]]

    second.write_bytes(first.read_bytes()[:-100])
    for source, cause in ((second, "not a whole tagger"), (iob, "not a whole tagger"), (tmp_path / "no.npz", "no.npz")):
        refused = run("audit", iob, "--out", tmp_path / "out", "--entities", source, *store)
        assert (refused.status, cause in refused.err) == (2, True)


def test_training_does_not_overwrite_its_input(iob, tmp_path):
    before = iob.read_bytes()
    assert run("entities", "train", iob, "--out", iob, "--warehouse", tmp_path / "w").status == 2
    assert iob.read_bytes() == before


def test_the_dictionary_has_every_type_and_takes_edits():
    entries = load_dictionary(DictionaryLists())
    assert set(entries.values()) == set(DictionaryLists.model_fields)
    assert entries["kidney"] == entries["kidneys"] == "organ"
    edited = load_dictionary(DictionaryLists(organ={"remove": ["Kidney"]}, cell={"add": ["liver", "red/blue blob"]}))
    assert [edited.get(entry) for entry in ("kidneys", "liver", "blue blobs")] == [None, "cell", "cell"]


def test_the_longest_match_wins():
    entries = {"breast": "organ", "breast cancer": "cancer", "cancer cell": "cell"}
    assert longest_matches("Breast-cancer cell", [0, 7, 0], [6, 18, 13], entries) == [(0, 13, "cancer")]


@pytest.mark.slow
def test_a_transformer_tags_whole_words_to_the_end_of_a_long_text(tmp_path):
    import torch
    from transformers import BertForTokenClassification

    folder = write_tiny_bert(tmp_path / "plain", ["the", "liv", "##er"], window=16)
    with pytest.raises(InputError, match="does not classify tokens"):
        open_source(EntitySettings(source=str(folder)), "cpu")
    model = BertForTokenClassification.from_pretrained(folder, id2label={0: "O", 1: "B-ORGAN"})
    with torch.no_grad():  # with no weights but these, it tags the piece "liv" and nothing else
        for name, weights in model.named_parameters():
            weights.fill_(name.endswith("LayerNorm.weight"))
        model.bert.embeddings.word_embeddings.weight[6, 0] = model.classifier.weight[1, 0] = 1
    model.save_pretrained(folder)
    text = "the 😀 Liver " * 20
    long, empty = open_source(EntitySettings(source=str(folder)), "cpu").find([{"text": text}, {"text": ""}])
    assert ([(text[start:end], kind) for start, end, kind in long], empty) == ([("Liver", "ORGAN")] * 20, [])
