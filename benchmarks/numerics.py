"""medlex's own numerical code beside the nearest library, on real data and one thread, in processor seconds.

Such code is kept only while it is at least 3 times as fast as the library, or gives a better result. DeLong's interval
and the exact test over several strata have no library to compare with. `peers.py` does the same for GloVe.

It needs the extra `benchmarks`. Name some comparisons to run only those: `python numerics.py lda crf`.
"""

import gzip
import json
import math
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from measure import BANK, DATA, target
from medlex.audit.paper.entities.settings import TaggerSettings
from medlex.audit.paper.entities.spans import Document, Entity, from_tags, read_iob, score
from medlex.audit.paper.entities.tagger import split_sentences, token_features, train_tagger
from medlex.audit.paper.explanations.topics import WORD_PRIOR, fit_lda
from medlex.embed.classify.label_svms import fit_svms
from medlex.stats.auc import HeldOut, permutation_ps
from medlex.stats.correlation import resampled_spearman
from medlex.stats.exact import exact_p, odds_ratio
from medlex.stats.near_duplicates import HASHES, near_duplicate_sets
from medlex.vectors.ppmi import PpmiSettings, ppmi_svd

T = TypeVar("T")
_FAST_ENOUGH = 3


def label_svms() -> bool:
    """Fit an SVM for each of Ohsumed's labels, to the tolerance that the recommended classifier uses."""
    records = _records(DATA / "corpus" / "ohsumed.jsonl.gz")
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    features = sparse.csr_array(vectoriser.fit_transform(row["text"] for row in records))
    truth = MultiLabelBinarizer().fit_transform(row["labels"] for row in records).astype(bool)
    train, test, labels = features[::2], features[1::2], truth[::2]
    ours, seconds = _compiled_then_timed(lambda: fit_svms(train, labels, 0.6, 0.3))
    theirs, peer = _timed(lambda: [LinearSVC(C=0.6, tol=0.3, dual=True).fit(train, column) for column in labels.T])
    margins = ours(test), np.column_stack([svm.decision_function(test) for svm in theirs])
    print("micro F1: {:.4f} and {:.4f}".format(*(f1_score(truth[1::2], one > 0, average="micro") for one in margins)))
    return _verdict("label SVMs", "LinearSVC", seconds, peer)


def lda() -> bool:
    """Fit two topics to each of 20 sets of 200 stems, as an audit does for each cluster and group."""
    vectoriser = CountVectorizer(min_df=2, stop_words="english")
    sets = [sparse.csr_array(vectoriser.fit_transform(_stems()[at : at + 200])) for at in range(0, 4000, 200)]
    ours, seconds = _compiled_then_timed(lambda: [fit_lda(counts, 2, 200, 1) + WORD_PRIOR for counts in sets])
    model = LatentDirichletAllocation(2, topic_word_prior=WORD_PRIOR, random_state=1)
    theirs, peer = _timed(lambda: [model.fit(counts).components_ for counts in sets])
    fits = (np.mean(list(map(_perplexity, sets, topics))) for topics in (ours, theirs))
    print("perplexity, of which less is better: {:.1f} and {:.1f}".format(*fits))
    return _verdict("LDA", "LatentDirichletAllocation", seconds, peer)


def crf() -> bool:
    """Train on BioNLP13CG with the same features on both sides, and score on its development set."""
    import pycrfsuite

    train, devel = (read_iob(DATA / "entities" / f"bionlp13cg-{part}.tsv.gz") for part in ("train", "devel"))
    ours, seconds = _timed(lambda: train_tagger(train, TaggerSettings(), lambda _: None))
    trainer, tagger = pycrfsuite.Trainer("lbfgs", {"c2": 0.1, "max_iterations": 100}, False), pycrfsuite.Tagger()

    def train_theirs(file: str) -> None:
        for document in train:
            tag_at = _iob_tags(document)
            for spans, features in _sentences(document):
                trainer.append(features, [tag_at.get(start, "O") for start, _ in spans])
        trainer.train(file)

    def tag_theirs(document: Document) -> list[Entity]:
        tagged = (zip(spans, tagger.tag(features), strict=True) for spans, features in _sentences(document))
        return [entity for one in tagged for entity in from_tags((*span, tag) for span, tag in one)]

    with tempfile.TemporaryDirectory() as folder:
        _, peer = _timed(lambda: train_theirs(f"{folder}/model"))
        tagger.open(f"{folder}/model")
        found = [ours.tag(document.text) for document in devel], list(map(tag_theirs, devel))
    our_f1, their_f1 = (score([document.entities for document in devel], one)[0].f1 for one in found)
    print(f"F1: {our_f1:.4f} and {their_f1:.4f}")
    return _verdict("the CRF", "CRFsuite", seconds, peer, better=our_f1 > their_f1 + 0.005)


def exact_tests() -> bool:
    """Compute p-values and odds ratios with their intervals for one stratum, which is all that scipy can test."""
    counts = np.random.default_rng(1).integers(5, 200, (50, 2))
    tables = [np.array([[inside, 3000 - inside], [outside, 5000 - outside]]) for inside, outside in counts]

    def with_scipy(table: np.ndarray) -> tuple[float, ...]:
        odds = stats.contingency.odds_ratio(table)
        return stats.fisher_exact(table).pvalue, odds.statistic, *odds.confidence_interval()

    ours, seconds = _compiled_then_timed(lambda: [(exact_p([table]), *odds_ratio([table])) for table in tables])
    theirs, peer = _timed(lambda: list(map(with_scipy, tables)))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    return _verdict("the exact tests", "scipy", seconds, peer)


def soft_ppmi() -> bool:
    """Factorise log(1 + ratio), as the recommended word vectors do. Every cell then counts."""
    return _factorise("soft PPMI", PpmiSettings(smoothing=1, soft=True, shift=-1, iterations=4))


def clipped_ppmi() -> bool:
    """Factorise the usual PPMI, as the audit's clusters do. The library then has fewer cells to multiply."""
    return _factorise("clipped PPMI", PpmiSettings())


def min_hash() -> bool:
    """Find MedQA's sets of near-duplicates. The library's candidates are verified, as medlex's are."""
    from datasketch import MinHash, MinHashLSH

    words = [stem.lower().split() for stem in _stems()]

    def with_datasketch() -> np.ndarray:
        pairs = [{" ".join(pair).encode() for pair in pairwise(one)} for one in words]
        index, links = MinHashLSH(0.8, HASHES), sparse.dok_array((len(words), len(words)))
        for row, sketch in enumerate(MinHash.bulk(pairs, num_perm=HASHES)):
            for other in index.query(sketch):
                links[row, other] = len(pairs[row] & pairs[other]) >= 0.8 * len(pairs[row] | pairs[other])
            index.insert(row, sketch)
        return connected_components(links, directed=False)[1]

    ours, seconds = _compiled_then_timed(lambda: near_duplicate_sets(words))
    theirs, peer = _timed(with_datasketch)
    found = [len(words) - len(set(sets)) for sets in (ours, theirs)]
    print("near-duplicates found: {} and {}".format(*found))
    return _verdict("MinHash", "datasketch", seconds, peer, better=found[0] > found[1])


def binomial() -> bool:
    """Run 200 binomial tests and Benjamini-Hochberg in a new process, as `check` does. Imports take most of it."""
    ours = "from medlex.stats.p_values import binomial_p as p; from medlex.stats.fdr import q_values as q"
    theirs = "from scipy.stats import binomtest, false_discovery_control as q; p = lambda *a: binomtest(*a).pvalue"

    def in_new_process(imports: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-c", f"{imports}; q([p(k, 400, 0.4) for k in range(200)])"], check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return _verdict("the binomial test and q-values", "scipy.stats", in_new_process(ours), in_new_process(theirs))


def spearman() -> bool:
    """Bootstrap three models' Spearman's rho on 566 pairs, which is the size of UMNSRS."""
    ratings, *scores = np.random.default_rng(1).random((4, 566))

    def with_scipy() -> np.ndarray:
        drawn = np.random.default_rng(1).integers(566, size=(2000, 566))
        rated = stats.rankdata(ratings[drawn], axis=1)
        return np.array([stats.pearsonr(rated, stats.rankdata(one[drawn], axis=1), axis=1)[0] for one in scores])

    ours, seconds = _timed(lambda: resampled_spearman(ratings, np.array(scores), 2000, 1))
    theirs, peer = _timed(with_scipy)
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    return _verdict("the bootstrap of rho", "scipy", seconds, peer)


def auc_permutations() -> bool:
    """Test one fold's AUC against 1,999 shuffles of its labels."""
    random = np.random.default_rng(1)
    labels, scores = random.integers(2, size=100), random.random((100, 2))
    _, seconds = _timed(lambda: permutation_ps([[HeldOut(labels, scores, np.arange(100))]], 1999, 1))
    _, peer = _timed(lambda: [roc_auc_score(random.permutation(labels), scores[:, 1]) for _ in range(1999)])
    return _verdict("the AUC's permutation test", "roc_auc_score", seconds, peer)


COMPARISONS = (
    label_svms,
    lda,
    crf,
    exact_tests,
    soft_ppmi,
    clipped_ppmi,
    min_hash,
    binomial,
    spearman,
    auc_permutations,
)


def numerics(*names: str) -> list[bool]:
    """Run the named comparisons, or all of them."""
    by_name = {one.__name__: one for one in COMPARISONS}
    with threadpool_limits(1):
        return [by_name[name]() for name in names or by_name]


def _factorise(name: str, settings: PpmiSettings) -> bool:
    """Compare on the counts of words that share an abstract. Only medlex's can also stream them from disk."""
    texts = (row["text"] for row in _records(DATA / "corpus" / "ohsumed.jsonl.gz"))
    present = CountVectorizer(min_df=5, binary=True, dtype=np.float32).fit_transform(texts)
    counts = sparse.csr_array(present.T @ present)
    counts.sort_indices()

    def with_scikit_learn() -> np.ndarray:
        smoothed = counts.sum(axis=0) ** settings.smoothing
        by_context = smoothed.sum() / smoothed / math.exp(settings.shift)
        pmi = counts.copy()
        ratios = pmi.data * by_context[pmi.indices] / np.repeat(counts.sum(axis=1), np.diff(pmi.indptr))
        pmi.data = np.log(1 + ratios if settings.soft else np.maximum(ratios, 1))
        pmi.eliminate_zeros()
        left, values, _ = randomized_svd(pmi, 144, n_oversamples=16, n_iter=settings.iterations, random_state=1)
        return left * values**settings.power

    _, seconds = _compiled_then_timed(lambda: ppmi_svd(counts, 144, 1, settings))
    _, peer = _timed(with_scikit_learn)
    return _verdict(f"{name} of {counts.nnz:,} cells", "randomized_svd", seconds, peer)


def _verdict(ours: str, library: str, seconds: float, peer: float, better: bool = False) -> bool:
    name = f"{ours} ({seconds:.3g} s) against {library} ({peer:.3g} s), better or {_FAST_ENOUGH} times as fast"
    return target(name, peer / seconds, better or peer >= _FAST_ENOUGH * seconds)


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def _compiled_then_timed(work: Callable[[], T]) -> tuple[T, float]:
    """Time a second call, because numba compiles on the first and keeps the result on disk."""
    work()
    return _timed(work)


def _records(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


@cache
def _stems() -> list[str]:
    return [row["stem"] for row in _records(BANK)]


def _perplexity(counts: sparse.csr_array, topics: np.ndarray) -> float:
    """Return the perplexity of the documents under these topics, each with its likeliest mix of them."""
    dense, topics = counts.toarray(), topics / topics.sum(axis=1, keepdims=True)
    mixes = np.ones((len(dense), len(topics)))
    for _ in range(50):
        mixes = mixes * ((dense / (mixes @ topics)) @ topics.T) + 1e-12
        mixes /= mixes.sum(axis=1, keepdims=True)
    return float(np.exp(-(dense * np.log(mixes @ topics)).sum() / dense.sum()))


def _iob_tags(document: Document) -> dict[int, str]:
    """Return the tag of each character that is in an entity."""
    return {
        at: f"{'B' if at == start else 'I'}-{kind}"
        for start, end, kind in document.entities
        for at in range(start, end)
    }


def _sentences(document: Document) -> list[tuple[list[tuple[int, int]], list[list[str]]]]:
    """Return the spans and the features of each sentence's tokens."""
    sentences = split_sentences(document.text)
    features = token_features(document.text, sentences)
    return [(spans, [next(features) for _ in spans]) for spans in sentences]


if __name__ == "__main__":
    sys.exit(not all(numerics(*sys.argv[1:])))
