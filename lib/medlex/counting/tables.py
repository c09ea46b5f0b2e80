"""The tokens, counts and word vectors that both jobs make from documents and items."""

from medlex.store.schema import FLOATS, INT, LONG, LONGS, TEXT, TEXTS, table
from medlex.store.tables import STAGE_ID

TOKENS = table(
    "tokens",
    "Documents as they were tokenised, shared by every corpus.",
    2,
    ("rules", TEXT, "Fingerprint of the token rules, or of the user's pipeline."),
    ("text_hash", TEXT, "The text."),
    ("tokens", TEXTS, "Its tokens, in order."),
    ("clues", TEXTS, "What it shows about which words are names. Empty where identifiers were kept."),
)

WORD_COUNTS = table(
    "word_counts",
    "Word frequencies before any cut. A corpus's counts are the sum over the segments that its stage lists.",
    2,
    STAGE_ID,
    ("word", TEXT, "The word."),
    ("word_key", LONG, "Its stable key: Spark's `xxhash64(word)`."),
    ("count", LONG, "Occurrences. Negative in a segment that removes documents."),
)

COOCCURRENCES = table(
    "cooccurrences",
    "Co-occurrence weights before any cut, in the same segments. Each unordered pair is stored once.",
    2,
    STAGE_ID,
    ("word_key", LONG, "The smaller key of the pair."),
    ("other_keys", LONGS, "The keys that it occurs with, ascending."),
    ("weights", LONGS, "Their sums of 1/distance as integers, in the unit that the stage records (1/2520 by default)."),
)

VECTORS = table(
    "vectors",
    "Word vectors. An embed run's summary lists the stage of each size.",
    2,
    STAGE_ID,
    ("rank", INT, "The word's place by frequency, from 0."),
    ("word", TEXT, "The word."),
    ("count", LONG, "Its occurrences in the corpus."),
    ("vector", FLOATS, "Its vector."),
    ("glove_vector", FLOATS, "The GloVe part, for warm starts, where the vector is not plain GloVe."),
    ("checksum", TEXT, "Of all the stage's words, counts and vectors. Empty in the rows of earlier releases."),
)
