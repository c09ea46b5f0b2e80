"""This gives analogy scores their intervals, and tests whether one model's score is better than another's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from medlex.core.arrays import Bools, Doubles, Ints
from medlex.embed.evaluate.analogies import OVERALL, AnalogySettings
from medlex.embed.tables import AnalogyAccuracy, AnalogyAnswer, AnalogyComparison, ScoreDifference, ScoreInterval
from medlex.stats.p_values import q_values
from medlex.stats.paired import (
    difference_interval,
    mcnemar_p,
    mean_interval,
    normal_p,
    resampled_p,
    resampled_sums,
    share_interval,
)

TOPS = (1, 3)
SCOPES = ("all", "covered")
_ALPHA = 0.05


@dataclass(frozen=True)
class _Sums:
    """This holds one category's yes-or-no columns, summed over its questions and averaged in each resample."""

    category: str
    pairs: int
    """This is the number of word pairs in the questions that count."""
    observed: list[int]
    """This has the number of questions, and then the sum of each other column."""
    resampled: Doubles
    """This has the mean of each column, in each resample that has a question."""


def against_baselines(own: Mapping[str, int], baselines: Mapping[str, int]) -> list[tuple[str, str]]:
    """Pair each baseline with our model of its size, or else of the nearest size. Both arguments map names to sizes."""
    pairs = [(min(own, key=lambda model: abs(own[model] - dim)), name) for name, dim in baselines.items()]
    return sorted(pairs, key=lambda pair: own[pair[0]])


def among(sizes: Mapping[str, int]) -> list[tuple[str, str]]:
    """Pair every two models of one size. If no two have one size, pair the first model with each of the others."""
    pairs = list(combinations(sizes, 2))
    same = [pair for pair in pairs if sizes[pair[0]] == sizes[pair[1]]]
    return sorted(same, key=lambda pair: sizes[pair[0]]) or pairs[: len(sizes) - 1]


def accuracies(answers: Sequence[AnalogyAnswer], settings: AnalogySettings, seed: int) -> list[AnalogyAccuracy]:
    """Return the accuracy with its interval for each k: by category in the file's order, and last `OVERALL`."""
    columns = [np.ones(len(answers), bool), _covered(answers), *(_right(answers, k) for k in TOPS)]
    groups = _sums(answers, columns, settings.resamples, seed)
    rows = []
    for (column, k), (position, group) in product(enumerate(TOPS, 2), enumerate(groups, 1)):
        questions, covered, right = (group.observed[at] for at in (0, 1, column))
        interval = share_interval(right, questions, group.resampled[:, column])
        rows.append(
            AnalogyAccuracy(k, position, group.category, questions, covered, right, right / questions, *interval)
        )
    return rows


def compare(
    model: Sequence[AnalogyAnswer], other: Sequence[AnalogyAnswer], settings: AnalogySettings, seed: int
) -> list[AnalogyComparison]:
    """Test two models' answers to the same questions, for each k and scope: by category, and last `OVERALL`."""
    asked = {"all": np.ones(len(model), bool), "covered": _covered(model) & _covered(other)}
    rows: list[AnalogyComparison] = []
    for k, scope in product(TOPS, SCOPES):
        ours, theirs = _right(model, k) & asked[scope], _right(other, k) & asked[scope]
        groups = _sums(model, [asked[scope], ours & ~theirs, theirs & ~ours, ours & theirs], settings.resamples, seed)
        rows += _tested(k, scope, groups, settings.exact_below)
    return rows


def _tested(k: int, scope: str, groups: list[_Sums], exact_below: int) -> Iterator[AnalogyComparison]:
    leads = [group.resampled[:, 1] - group.resampled[:, 2] for group in groups]
    p, pair_p = [], []
    for group, lead in zip(groups, leads, strict=True):
        total, wins, losses, _ = group.observed
        p.append(mcnemar_p(wins, losses, exact_below))
        # McNemar's test takes the questions for independent, so alone it calls equal models different far too often.
        pair_p.append(max(p[-1], resampled_p((wins - losses) / max(total, 1), lead, group.pairs)))
    q, pair_q = _adjusted(p, groups), _adjusted(pair_p, groups)
    for at, group in enumerate(groups):
        total, wins, losses, both = group.observed
        low, high = difference_interval(wins, losses, total, leads[at]) if total else (None, None)
        yield AnalogyComparison(
            k,
            scope,
            position=at + 1,
            category=group.category,
            questions=total,
            accuracy=(wins + both) / total if total else None,
            other_accuracy=(losses + both) / total if total else None,
            difference=(wins - losses) / total if total else None,
            low=low,
            high=high,
            only_model=wins,
            only_other=losses,
            p_value=p[at],
            q_value=q[at],
            pair_p_value=pair_p[at],
            pair_q_value=pair_q[at],
            verdict=verdict_of(pair_q[at], low, high),
        )


def verdict_of(p: float, low: float | None, high: float | None) -> str:
    """Return `better` or `worse` if p is small and the difference's interval leaves out 0, and else `unclear`."""
    if low is None or high is None or p >= _ALPHA or low <= 0 <= high:
        return "unclear"
    return "better" if low > 0 else "worse"


def _adjusted(p: list[float], groups: list[_Sums]) -> list[float]:
    """Adjust the p-values over the categories that have questions. The total is a test of its own."""
    family, q = [at for at, group in enumerate(groups[:-1]) if group.observed[0]], np.array(p)
    if family:
        q[family] = q_values(q[family])
    return list(map(float, q))


def category_means(answers: Sequence[AnalogyAnswer], settings: AnalogySettings, seed: int) -> list[ScoreInterval]:
    """Return the mean of the categories' accuracies for each k. A large category counts no more than a small one."""
    columns = [np.ones(len(answers), bool), *(_right(answers, k) for k in TOPS)]
    *categories, _ = _sums(answers, columns, settings.resamples, seed)
    sizes, rows = np.array([one.observed[0] for one in categories]), []
    for column, k in enumerate(TOPS, 1):
        right = np.array([one.observed[column] for one in categories])
        # Agresti and Coull's estimate has a variance even where all answers are alike.
        padded = (right + 2) / (sizes + 4)
        error = np.sqrt((padded * (1 - padded) / (sizes + 4)).sum()) / len(sizes)
        mean, resampled = float((right / sizes).mean()), _resampled_means(categories, settings.resamples)[:, column]
        rows.append(ScoreInterval(category_mean_name(k), len(sizes), mean, *mean_interval(mean, resampled, error, 0)))
    return rows


def compare_category_means(
    model: Sequence[AnalogyAnswer], other: Sequence[AnalogyAnswer], settings: AnalogySettings, seed: int
) -> list[ScoreDifference]:
    """Test the difference of two models' means over categories, for each k.

    As in `compare`, the p-value is never smaller than that of a test which takes the questions for independent.
    """
    rows = []
    for k in TOPS:
        ours, theirs = _right(model, k), _right(other, k)
        columns = [np.ones(len(model), bool), ours, theirs, ours ^ theirs]
        *categories, total = _sums(model, columns, settings.resamples, seed)
        sizes, right, other_right, disagreements = np.array([one.observed for one in categories]).T
        score, other_score = float((right / sizes).mean()), float((other_right / sizes).mean())
        variances = (disagreements + 1 - (right - other_right) ** 2 / (sizes + 2)) / (sizes + 2) ** 2
        lead, error = score - other_score, np.sqrt(variances.sum()) / len(sizes)
        resampled = _resampled_means(categories, settings.resamples)
        leads = resampled[:, 1] - resampled[:, 2]
        low, high = mean_interval(lead, leads, error, -1)
        p = max(normal_p(lead, error), resampled_p(lead, leads, total.pairs))
        rows.append(
            ScoreDifference(
                category_mean_name(k), len(sizes), score, other_score, lead, low, high, p, verdict_of(p, low, high)
            )
        )
    return rows


def category_mean_name(k: int) -> str:
    return f"top{k}_category_mean"


def _resampled_means(categories: list[_Sums], resamples: int) -> Doubles:
    """Return the mean over the categories in each resample.

    Categories are resampled apart, so one that lost its empty resamples can repeat the others in their place.
    """
    return np.mean([np.resize(one.resampled, (resamples, one.resampled.shape[1])) for one in categories], axis=0)


def _sums(questions: Sequence[AnalogyAnswer], columns: list[Bools], resamples: int, seed: int) -> list[_Sums]:
    """Sum the columns for each category, and then for all. The first column marks the questions that count.

    Word pairs are resampled within their category, and alike for every model.
    """
    values = np.column_stack(columns).astype(np.float64)
    members: dict[str, list[int]] = {}
    for row, question in enumerate(questions):
        members.setdefault(question.category, []).append(row)
    random = np.random.default_rng(seed)
    sums = []
    for name, rows in members.items():
        parts = _pairs(questions, rows)
        pairs = len(np.unique(parts[columns[0][rows]]))
        sums.append((name, pairs, values[rows].sum(axis=0), resampled_sums(parts, values[rows], resamples, random)))
    sums.append((OVERALL, sum(one[1] for one in sums), values.sum(axis=0), np.sum([one[3] for one in sums], axis=0)))
    groups = []
    for name, pairs, observed, resampled in sums:
        kept = resampled[resampled[:, 0] > 0]
        groups.append(_Sums(name, pairs, observed.astype(int).tolist(), kept / kept[:, :1]))
    return groups


def _pairs(questions: Sequence[AnalogyAnswer], rows: list[int]) -> Ints:
    """Number each question's two word pairs. A pair that is turned round is the same pair."""
    numbers: dict[frozenset[str], int] = {}
    halves = ((questions[row].words[:2], questions[row].words[2:]) for row in rows)
    return np.array([[numbers.setdefault(frozenset(pair), len(numbers)) for pair in both] for both in halves])


def _right(answers: Sequence[AnalogyAnswer], k: int) -> Bools:
    return np.array([answer.rank is not None and answer.rank <= k for answer in answers])


def _covered(answers: Sequence[AnalogyAnswer]) -> Bools:
    return np.array([not answer.missing for answer in answers])
