import random

import pytest
from scipy.stats import binomtest

from medlex.stats.p_values import binomial_p


def test_it_agrees_with_scipy():
    draw = random.Random(1)
    for _ in range(200):
        trials, chance = draw.choice([1, 2, 10, 99, 5000]), draw.choice([0, 0.014, 0.5, 0.5, draw.random(), 1])
        successes = min(trials, max(0, round(draw.gauss(trials * chance, trials**0.5))))
        assert binomial_p(successes, trials, chance) == pytest.approx(binomtest(successes, trials, chance).pvalue)
