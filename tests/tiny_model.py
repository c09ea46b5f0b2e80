"""A model of a small made-up corpus with three topics, trained without Spark."""

import random
from collections import Counter
from functools import cache

import numpy as np

from medlex.text.token_rules import TokenSettings
from medlex.vectors.model import Model
from medlex.vectors.ppmi import ppmi_svd
from medlex.vectors.table import WordVectors
from medlex.vectors.topical import TopicalSettings, count_passages, train_topical

RULES = TokenSettings(clinical=True, keep_numerals=True).rules()
TOPICS = {
    "heart": "heart attack, myocardial infarction, angina, troponin, chest pain, cardiomyopathy, acute syndrome",
    "sugar": "type 1 diabetes, type 2 diabetes, insulin, glucose, ketoacidosis, vitamin D, vitamin A, beta cell",
    "blood": "T-cell ALL, leukemia, anemia, marrow, Down syndrome, hemorrhage, lymphoblasts, all platelets",
}
DEFINITIONS = [
    "A heart attack, also called a myocardial infarction, is common.",
    "After a myocardial infarction (MI), rest. The MI was small, and mi is a note.",
    "Most heart attacks hurt. One heart atack was mistyped.",
    "A haemorrhage, two hemorrhages and a hemorhage.",
    "Pulmonary angina (insulin) is made up, and pulmonary angina is rare.",
]


def tiny_corpus():
    draw = random.Random(1)
    topics = [terms.split(", ") for terms in TOPICS.values()]
    return [f"{' with '.join(draw.choices(terms, k=6))}." for terms in topics * 40] + DEFINITIONS


@cache
def tiny_model():
    texts = [RULES.tokenise(text) for text in tiny_corpus()]
    words, counts = zip(*(pair for pair in Counter(sum(texts, [])).most_common() if pair[1] > 1), strict=True)  # noqa: RUF017
    rows = [np.array([words.index(token) if token in words else -1 for token in text], np.int32) for text in texts]
    passages = count_passages(rows, len(words), 100)
    vectors = WordVectors(list(words), ppmi_svd(passages, 16, 1), np.array(counts))
    return Model(vectors, RULES, topical=train_topical(passages, vectors, TopicalSettings(share=0.7), seed=1))
