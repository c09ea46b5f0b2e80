from dataclasses import asdict

from medlex.embed.classify.tables import ClassifierComparison
from medlex.embed.report.answer import classification_answer, similarity_answer
from medlex.embed.tables import ScoreDifference

METRICS = ("exact_match", "hamming_loss", "micro_f1", "macro_f1")


def test_the_answer_names_what_tells_against_its_leading_measure():
    # Each metric's difference, where it is significant. A lower Hamming loss is better.
    leads = {"network": (0.1, -0.01, 0.1, 0), "stack": (0, 0.01, 0, -0.02)}
    models = [
        {"model": f"{kind} on {name}", "classifier": kind, "vectors": name}
        | {metric: 0.3 + lead * (name == "ours") for metric, lead in zip(METRICS, leads[kind], strict=True)}
        for kind in leads
        for name in ("ours", "theirs")
    ]
    tests = [
        ClassifierComparison(
            f"{kind} on ours", f"{kind} on theirs", metric, "vectors", lead, lead, 0.01, 1, 0.5, 1, 0.002, bool(lead)
        )
        for kind in leads
        for metric, lead in zip(METRICS, leads[kind], strict=True)
    ]
    summary = {
        "models": models,
        "comparisons": list(map(asdict, tests)),
        "saved": "stack on ours",
        "settings": {"test": "f"},
    }
    assert classification_answer(summary) == (
        "Compared with theirs, ours is better at classification (exact match 40.0% against 30.0%: +10.0 points, "
        "standard deviation 1.0, p = 0.002). But it is not clearly different in exact match with a classifier that "
        "also reads the words, and worse in Hamming loss and macro F1 with a classifier that also reads the words."
    )


def test_a_lead_that_comes_from_coverage_is_said_to():
    tests = [
        ScoreDifference("all_pairs", 500, 0.5, 0.2, 0.3, 0.2, 0.4, 0.0001, "better"),
        ScoreDifference("common_pairs", 100, 0.5, 0.51, -0.01, -0.1, 0.1, 0.8, "unclear"),
    ]
    compared = {"model": "a", "other": "b", "dim": 50, "other_dim": 50, "differences": list(map(asdict, tests))}
    assert similarity_answer({"models": [{}], "comparisons": [compared]}) == (
        "Compared with b, a is better at similarity (rho on all 500 pairs 0.500 against 0.200: +0.300, 95% interval "
        "+0.200 to +0.400). But it is not clearly different in rho on the 100 common pairs."
    )
