"""Topics by latent Dirichlet allocation (LDA), fitted by collapsed Gibbs sampling (Griffiths and Steyvers).

An audit fits a hundred small models, for which scikit-learn is several times as slow. See benchmarks/numerics.py.
"""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from scipy import sparse

from medlex.audit.paper.explanations.cohorts import Cohort
from medlex.audit.paper.explanations.settings import TopicSettings
from medlex.audit.paper.explanations.tables import Topic
from medlex.audit.term_counts import TermCounts
from medlex.core.arrays import Doubles, Ints

WORD_PRIOR = 0.1
_MIN_ITEMS = 2  # a word of one item says nothing about a theme


def topic_rows(cohort: Cohort, group: int, words: TermCounts, settings: TopicSettings, seed: int) -> Iterator[Topic]:
    """Yield the topics of a group's correctly predicted items, largest first, each with its most relevant words."""
    chosen = cohort.correct_in(group)
    rows, items = cohort.rows[cohort.once(chosen)], cohort.distinct_items_with(words.counts, chosen)
    used = np.flatnonzero(items >= _MIN_ITEMS)
    if len(rows) < settings.min_items or not len(used):
        return
    fitted = fit_lda(words.counts[rows][:, used], settings.count, settings.sweeps, seed)
    for number, tokens in enumerate(fitted, 1):
        chance = (tokens + WORD_PRIOR) / (tokens + WORD_PRIOR).sum()
        # Sievert and Shirley's relevance. Without the floor, a rare word would rank high on the prior alone.
        relevance = np.log(chance) - (1 - settings.relevance) * np.log(words.shares[used])
        best = [word for word in np.argsort(-relevance, kind="stable") if tokens[word] >= 1][: settings.terms]
        yield Topic(
            cluster=cohort.cluster,
            attribute=cohort.attribute,
            group=cohort.groups[group],
            topic=number,
            share=tokens.sum() / fitted.sum(),
            terms=[words.names[word] for word in used[best]],
            probabilities=chance[best].tolist(),
            families=items[used[best]].tolist(),
        )


def fit_lda(counts: sparse.csr_array, topics: int, sweeps: int, seed: int) -> Doubles:
    """Return how many of each word's tokens each topic is expected to hold, with a row a topic, largest first."""
    cells = counts.tocoo()
    document, word = (np.repeat(index, cells.data).astype(np.int32) for index in (cells.row, cells.col))
    fitted = _sample(document, word, counts.shape, (0,) * topics, sweeps, np.random.default_rng(seed)).T
    return fitted[np.argsort(-fitted.sum(axis=1), kind="stable")]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sample(document: Ints, word: Ints, shape: Any, each_topic: Any, sweeps: int, random: Any) -> Doubles:
    """Run the sampler, and return the mean counts of words by topics over the later half of the sweeps.

    Each draw has to wait for the one before, so for speed the inner loop has no division and no branch.
    """
    topics = len(each_topic)  # a tuple's length is known to the compiler, which unrolls the loops
    in_document, of_word = np.zeros((shape[0], topics), np.int32), np.zeros((shape[1], topics), np.int32)
    sizes, per_size = np.zeros(topics, np.int32), 1 / (np.arange(len(word) + 1) + WORD_PRIOR * shape[1])
    total_of_word, ladder = np.zeros((shape[1], topics)), np.zeros(topics)
    assigned = (random.random(len(word)) * topics).astype(np.int32)
    for token, topic in enumerate(assigned):
        in_document[document[token], topic] += 1
        of_word[word[token], topic] += 1
        sizes[topic] += 1
    for sweep in range(sweeps):
        for token, draw in enumerate(random.random(len(word))):
            d, w, old, total = np.uint32(document[token]), np.uint32(word[token]), assigned[token], 0.0
            for t in range(topics):
                own = t == old
                wording = (of_word[w, t] - own + WORD_PRIOR) * per_size[np.uint32(sizes[t] - own)]
                total += (in_document[d, t] - own + 1 / topics) * wording
                ladder[t] = total
            topic = 0
            for t in range(topics - 1):
                topic += ladder[t] < draw * total
            assigned[token] = topic
            for t in range(topics):
                gain = np.int32(t == topic) - np.int32(t == old)
                in_document[d, t] += gain
                of_word[w, t] += gain
                sizes[t] += gain
        if sweep >= sweeps // 2:
            total_of_word += of_word
    return total_of_word / (sweeps - sweeps // 2)
