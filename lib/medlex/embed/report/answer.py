"""This says in a sentence or two whether the vectors are better and how sure that is, for the terminal and the page."""

from collections.abc import Sequence

from medlex.embed.classify.summary import CrossValidationSummary, answer_clause
from medlex.embed.report.verdicts import ComparedMeasure, compared_measures, precedence
from medlex.embed.summary import (
    AnalogiesSummary,
    AnalogyScores,
    EmbedSummary,
    ModelComparison,
    ModelSize,
    SimilarityScores,
    SimilaritySummary,
)
from medlex.pages.numbers import decimal, p_clause, percent

_VERDICTS = {"better": "better", "worse": "worse", "unclear": "not clearly different"}


def embed_answer(summary: EmbedSummary) -> str:
    if compared := _leading_comparison(summary["comparisons"], summary.get("classification"), "the {} vectors are"):
        return compared
    model = summary["models"][-1]
    scores = [_analogy_clause(model["analogies"])] if "analogies" in model else []
    scores += _similarity_clauses(model["similarity"]) if "similarity" in model else []
    untested = "; a verdict on the baseline needs --questions or a labelled corpus" * bool(summary["baselines"])
    return _alone(model, scores or [f"were trained on {summary['input']['current']:,} documents{untested}"])


def analogies_answer(summary: AnalogiesSummary) -> str:
    model = summary["models"][-1]
    return _leading_comparison(summary["comparisons"], None, "{} is") or _alone(model, [_analogy_clause(model)])


def similarity_answer(summary: SimilaritySummary) -> str:
    """Return the answer of `evaluate similarity`, which is about the first two files."""
    model = summary["models"][0]
    clauses = _similarity_clauses(model) or [
        "have no rho: there are too few pairs, or all ratings or cosines are equal"
    ]
    return _leading_comparison(summary["comparisons"][:1], None, "{} is") or _alone(model, clauses)


def classification_answer(summary: CrossValidationSummary) -> str:
    """Say how the saved classifier's vectors compare with other vectors, or else with a classifier that has none."""
    saved = next(model for model in summary["models"] if model["model"] == summary["saved"])
    measures = compared_measures([], summary)
    if of_vectors := [one for one in measures if one.question == "vectors"]:
        first = next((one for one in of_vectors if one.model == saved["vectors"]), of_vectors[0])
        opening = f"Compared with {first.other}, {first.model} is"
        return _sentences(measures, first.model, first.other, opening) + answer_clause(summary, first.model)
    plain = next(one for one in measures if (one.question, one.classifier) == ("yardstick", saved["classifier"]))
    sentence = f"Compared with {plain.other}, which uses no vectors, the saved classifier is {_finding(plain)}."
    return sentence + answer_clause(summary, plain.model)


def _leading_comparison(
    comparisons: Sequence[ModelComparison], classified: CrossValidationSummary | None, subject: str
) -> str:
    if not comparisons:
        return ""
    leading = max(comparisons, key=precedence)
    sizes = "" if leading["dim"] == leading["other_dim"] else f", whose size differs ({leading['other_dim']}-d)"
    opening = f"Compared with {leading['other']}{sizes}, {subject.format(leading['model'])}"
    sentences = _sentences(compared_measures([leading], classified), leading["model"], leading["other"], opening)
    return sentences and sentences + answer_clause(classified, leading["model"])


def _sentences(measures: Sequence[ComparedMeasure], model: str, other: str, opening: str) -> str:
    """Describe each task's leading measure, and then the measures whose verdict is different."""
    measures = [one for one in measures if (one.model, one.other, one.question) == (model, other, "vectors")]
    leading: dict[str, ComparedMeasure] = {}
    for one in measures:
        leading.setdefault(one.task, one)
    if not leading:
        return ""
    sentence = f"{opening} {_listed([_finding(one) for one in leading.values()])}."
    exceptions: dict[str, list[ComparedMeasure]] = {}
    for one in measures:
        if one.verdict != leading[one.task].verdict and (one.verdict != "unclear" or _is_main(one)):
            exceptions.setdefault(one.verdict, []).append(one)
    clauses = [f"{_VERDICTS[verdict]} in {_names(some)}" for verdict, some in exceptions.items()]
    subject = "they are" if opening.endswith(" are") else "it is"
    return f"{sentence} But {subject} {', and '.join(clauses)}." if clauses else sentence


def _is_main(measure: ComparedMeasure) -> bool:
    """Say whether a measure is worth mentioning even when its verdict is unclear."""
    return measure.measure.startswith(("top-1", "rho", "exact match"))


def _names(measures: Sequence[ComparedMeasure]) -> str:
    analogies = [one.measure for one in measures if one.task == "analogies"]
    stack = [one.measure for one in measures if one.classifier == "stack"]
    names = [one.measure for one in measures if one.task != "analogies" and one.classifier != "stack"]
    names += [f"analogies ({'; '.join(analogies)})"] if analogies else []
    names += [f"{_listed(stack)} with a classifier that also reads the words"] if stack else []
    return _listed(names)


def _finding(measure: ComparedMeasure) -> str:
    unit = "" if measure.task == "similarity" else " points"
    p = "" if measure.deviation is None else f", {p_clause(measure.p_value)}"
    scores = f"{measure.measure} {' against '.join(measure.scores)}"
    evidence = f"{scores}: {measure.difference}{unit}, {measure.uncertainty}{p}"
    return f"{_VERDICTS[measure.verdict]} at {measure.task} ({evidence})"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _alone(model: ModelSize, clauses: Sequence[str]) -> str:
    """Return the sentence for a model that was compared with no other."""
    return f"The {model['model']} vectors, for {model['words']:,} words, {'. They '.join(clauses)}."


def _analogy_clause(score: AnalogyScores) -> str:
    low, high = map(percent, score["top1_interval"])
    return (
        f"answer {percent(score['top1_accuracy'])} of {score['questions']:,} analogies at the first try "
        f"(95% interval {low} to {high}), and {percent(score['top3_accuracy'])} within three"
    )


def _similarity_clauses(score: SimilarityScores) -> list[str]:
    """Return a clause on the rho of all pairs, or no clause if it is undefined or an older run did not store it."""
    if not (composed := score.get("all_pairs")) or composed["rho"] is None:
        return []
    interval = f" (95% interval {' to '.join(map(decimal, composed['interval']))})" if composed["interval"] else ""
    return [
        f"follow people’s ratings of {composed['pairs']:,} pairs with a rho of {decimal(composed['rho'])}{interval}"
    ]
