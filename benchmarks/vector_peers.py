"""Tuned skip-gram and fastText on medlex's tokens. Their terms are composed by medlex's own code, as its own are."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medlex.text.token_rules import TokenRules
from medlex.vectors.formats import read_vectors, write_vectors
from medlex.vectors.model import Model
from medlex.vectors.table import WordVectors
from vector_scores import PAIRS

PEERS = ("skip-gram", "fastText")
_SHARED = {"sg": 1, "vector_size": 200, "min_count": 2, "sample": 1e-4, "seed": 1}


@dataclass(frozen=True)
class Peer:
    """`model` may have more words than `trained`: those of the rated pairs that the peer can spell for itself."""

    trained: Model
    model: Model
    seconds: float | None


def train_peer(name: str, tokens: Path, rules: TokenRules, threads: int, cache: Path) -> Peer:
    """It takes minutes, so vectors that are in `cache` are used again, and then there is no time to report."""
    file, seconds = cache / name / "vectors.200d.parquet", None
    if not file.exists():
        started = time.perf_counter()
        vectors = _skip_gram(tokens, threads) if name == "skip-gram" else _fasttext(tokens, rules, threads)
        seconds = time.perf_counter() - started
        write_vectors(vectors, file.parent, "parquet")
    vectors = read_vectors(file)
    seen = np.count_nonzero(vectors.counts)
    trained = WordVectors(vectors.words[:seen], vectors.matrix[:seen], vectors.counts[:seen])
    return Peer(Model(trained, rules), Model(vectors, rules), seconds)


def _skip_gram(tokens: Path, threads: int) -> WordVectors:
    """Word and context vectors, summed."""
    from gensim.models import Word2Vec

    peer = Word2Vec(corpus_file=str(tokens), window=15, epochs=10, workers=threads, **_SHARED)
    return WordVectors(peer.wv.index_to_key, peer.wv.vectors + peer.syn1neg, peer.wv.expandos["count"].astype(np.int64))


def _fasttext(tokens: Path, rules: TokenRules, threads: int) -> WordVectors:
    from gensim.models import FastText

    peer = FastText(corpus_file=str(tokens), window=10, epochs=5, bucket=500_000, workers=threads, **_SHARED).wv
    asked = {token for pairs in PAIRS.values() for pair in pairs for token in rules.tokenise(f"{pair.a}. {pair.b}")}
    unseen = sorted(token for token in asked - set(peer.index_to_key) if "_" not in token)
    counts = np.append(peer.expandos["count"], np.zeros(len(unseen))).astype(np.int64)
    return WordVectors([*peer.index_to_key, *unseen], np.vstack([peer.vectors, peer[unseen]]), counts)
