"""Evaluating vectors, ours or anyone's, and storing each answer. No JVM."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from medlex.core.errors import InputError
from medlex.embeddings.analogies import Answer, Question, answer_analogies, read_questions, score_analogies
from medlex.embeddings.similarity import Pair, SimilarityScore, read_pairs, score_similarity
from medlex.pipelines.context import Context
from medlex.storage.ledger import Run
from medlex.storage.tables.embed import ANALOGY_ANSWERS, ANALOGY_SCORES, SIMILARITY_PAIRS, SIMILARITY_SCORES
from medlex.vectors.formats import read_vectors
from medlex.vectors.table import WordVectors


def evaluate_analogies(context: Context, files: Sequence[Path], questions_file: Path) -> dict[str, Any]:
    questions: list[Question] = read_questions(questions_file)
    answers = _measure(context, files, lambda vectors: answer_analogies(vectors, questions))
    run = Run(context.warehouse, "analogies", None, {"vectors": list(answers), "questions": str(questions_file)})
    return run.complete(
        {"models": [{"model": model, **store_analogies(run, model, a)} for model, a in answers.items()]}
    )


def evaluate_similarity(context: Context, files: Sequence[Path], pairs_file: Path) -> dict[str, Any]:
    pairs = read_pairs(pairs_file)
    scores = _measure(context, files, lambda vectors: score_similarity(vectors, pairs))
    run = Run(context.warehouse, "similarity", None, {"vectors": list(scores), "pairs": str(pairs_file)})
    models = [{"model": model, **store_similarity(run, model, pairs, score)} for model, score in scores.items()]
    return run.complete({"models": models})


def store_analogies(run: Run, model: str, answers: Sequence[Answer]) -> dict[str, Any]:
    """Store the answers and scores, and return the totals with the `categories` under them."""
    rows = []
    for number, answer in enumerate(answers, 1):
        row = asdict(answer)
        rows.append({"number": number, **row.pop("question"), **row})
    run.warehouse.append(ANALOGY_ANSWERS, rows, run_id=run.id, model=model)
    scores = [asdict(score) for score in score_analogies(answers)]
    placed = [{"position": position, **score} for position, score in enumerate(scores, 1)]
    run.warehouse.append(ANALOGY_SCORES, placed, run_id=run.id, model=model)
    *categories, overall = scores
    del overall["category"]
    shares = {f"{top}_accuracy": overall[top] / overall["questions"] for top in ("top1", "top3")}
    return {**overall, **shares, "categories": categories}


def store_similarity(run: Run, model: str, pairs: Sequence[Pair], score: SimilarityScore) -> dict[str, Any]:
    cosines = enumerate(zip(pairs, score.cosines, strict=True), 1)
    rows = [{"number": number, **asdict(pair), "cosine": cosine} for number, (pair, cosine) in cosines]
    run.warehouse.append(SIMILARITY_PAIRS, rows, run_id=run.id, model=model)
    totals = {"pairs": score.pairs, "covered": score.covered, "rho": score.rho}
    run.warehouse.append(SIMILARITY_SCORES, [totals], run_id=run.id, model=model)
    return totals


def _measure(context: Context, files: Sequence[Path], measure: Callable[[WordVectors], Any]) -> dict[str, Any]:
    """One file at a time, and all of them before anything is written."""
    if not files:
        raise InputError("No vector file was given.", "Name one or more.")
    results = {}
    for file in dict.fromkeys(files):
        with context.progress.step("Reading vectors"):
            vectors = read_vectors(file)
        with context.progress.step("Evaluating"):
            results[str(file)] = measure(vectors)
    return results
