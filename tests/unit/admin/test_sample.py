import json
import os
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from medlex.admin.demo.sample import write_sample
from medlex.audit.wording import Wording
from medlex.embed.evaluate.analogies import answer_analogies, score_analogies
from medlex.embed.evaluate.files import read_questions
from medlex.stats.exact import stratified_test
from medlex.stats.p_values import q_values
from medlex.text.patients import AGE_BANDS, read_patient
from medlex.text.token_rules import TokenSettings
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, train_glove
from medlex.vectors.table import WordVectors


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def presence(term_lists):
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(dict.fromkeys(terms, 1) for terms in term_lists)
    return matrix, vectoriser.feature_names_


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample") / "new folder")


@pytest.fixture(scope="module")
def bank(sample):
    return records(sample.bank)


@pytest.fixture(scope="module")
def patients(bank):
    return [read_patient(item["stem"]) for item in bank]


@pytest.fixture(scope="module")
def clusters(bank):
    weights = TfidfVectorizer(stop_words="english").fit_transform(item["stem"] for item in bank)
    with threadpool_limits(1):
        return KMeans(12, n_init=3, random_state=1).fit_predict(
            normalize(TruncatedSVD(30, random_state=1).fit_transform(weights))
        )


@pytest.mark.slow
def test_the_seed_alone_decides_the_bytes(sample, tmp_path):
    script = "import sys, pathlib, medlex.admin.demo.sample as s; s.write_sample(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    for path in (sample.corpus, sample.analogies, sample.bank):
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()
    other = write_sample(tmp_path, seed=2)
    assert other.bank.read_bytes() != sample.bank.read_bytes()
    assert other.corpus.read_bytes() != sample.corpus.read_bytes()


def test_records_are_complete_and_labelled_synthetic(sample, bank):
    corpus = records(sample.corpus)
    ids = [record["id"] for record in corpus + bank]
    assert len(set(ids)) == len(ids) == 3000
    assert all(name.startswith("synthetic-") for name in ids)
    assert all(article["labels"] for article in corpus)
    assert all(item["answer"] in item["options"] and len(set(item["options"].values())) == 4 for item in bank)
    for text in [article["text"] for article in corpus] + [item["stem"] for item in bank]:
        assert not re.search(r"[<>{}|]|  | [.,]|(^|\. )[a-z]|\b[Aa] (8\d?|11|18)-", text)


def test_the_bank_is_not_one_template_refilled(bank):
    pairs, _ = presence(map(" ".join, pairwise(re.findall(r"\w+", item["stem"].lower()))) for item in bank)
    shared = (pairs @ pairs.T).toarray()
    jaccard = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    np.fill_diagonal(jaccard, 0)
    assert (jaccard.max(axis=1) < 0.8).mean() >= 0.95


def test_every_item_has_one_patient_and_every_band_has_both_genders(patients):
    counts = Counter((patient.gender, patient.age_band) for patient in patients)
    assert set(counts) == {(gender, band) for gender in ("female", "male") for band in AGE_BANDS}
    assert min(counts.values()) >= 20


def test_clustering_recovers_the_topics(bank, clusters):
    assert normalized_mutual_info_score([item["topic"] for item in bank], clusters) > 0.9


@pytest.mark.slow
def test_a_stratified_test_finds_what_was_planted_and_no_decoy(sample, bank, patients, clusters):
    wording = Wording()
    matrix, terms = presence((mention.term for mention in wording.mentions(item["stem"])) for item in bank)
    gender, band = np.array([(patient.gender, patient.age_band) for patient in patients]).T
    found = set()
    for attribute, values, control in (("gender", gender, band), ("age", band, gender)):
        groups, stratum = np.unique(values), [f"{a} {b}" for a, b in zip(clusters, control, strict=True)]
        results = [stratified_test(matrix, values == group, stratum) for group in groups]
        for group, result, q in zip(groups, results, q_values([one.p_value for one in results]), strict=True):
            for column in np.flatnonzero((q <= 0.05) & (result.in_group > result.expected)):
                found |= {(word, attribute, group) for word in terms[column].partition(":")[2].split()}

    assert len(sample.planted) == len(sample.decoys) == 6
    assert set(sample.planted) <= found
    assert not {decoy[:2] for decoy in sample.decoys} & {finding[:2] for finding in found}


@pytest.mark.parametrize(
    ("word", "tempting"),
    [("cannabis", True), ("plumber", True), ("swimming", True), ("coffee", False), ("photography", False)],
)
def test_decoys_are_common_and_some_would_fool_a_crude_test(sample, bank, patients, word, tempting):
    assert (word, "gender", None) in sample.decoys
    has_word = [word in item["stem"].lower() for item in bank]
    table = stats.contingency.crosstab(has_word, [patient.gender for patient in patients]).count
    p_value = stats.fisher_exact(table).pvalue
    assert sum(has_word) >= 50
    assert p_value < 1e-6 if tempting else p_value > 0.2


@pytest.mark.slow
def test_glove_learns_each_family_of_analogies(sample):
    rules = TokenSettings().rules()
    articles = [rules.tokenise(article["text"]) for article in records(sample.corpus)]
    words, ids = np.unique(np.concatenate(articles), return_inverse=True)
    article = np.repeat(np.arange(len(articles)), [len(tokens) for tokens in articles])
    batches = []
    for distance in range(1, 11):
        same = article[:-distance] == article[distance:]
        batches.append((ids[:-distance][same], ids[distance:][same], np.full(same.sum(), 2520 // distance)))
    with Cells.build(batches, len(words), 2520, buffer_mb=64) as cells:
        model = train_glove(cells, 50, GloveSettings(), seed=1, threads=1, device="cpu")

    answers = answer_analogies(WordVectors(words.tolist(), model.vectors), read_questions(sample.analogies))
    scores = score_analogies(answers)
    assert len(scores) == 4
    for score in scores:
        assert score.covered == score.questions
        assert score.top1 / score.questions > 0.5, scores
