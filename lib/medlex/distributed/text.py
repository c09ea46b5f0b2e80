"""Tokenising in bulk with Spark NLP."""

from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sparknlp.annotator import RegexTokenizer
from sparknlp.base import DocumentAssembler

from medlex.core.tokens import TokenRules


def tokenise(texts: DataFrame, rules: TokenRules) -> DataFrame:
    """Add the `tokens` of the column `text`.

    Sentences are not detected: every sentence end is a separator anyway, and the window runs across the whole text.
    """
    pipeline = PipelineModel(
        [
            DocumentAssembler().setInputCol("lower").setOutputCol("document"),
            RegexTokenizer().setInputCols("document").setOutputCol("token").setPattern(rules.separator),
        ]
    )
    annotated = pipeline.transform(texts.withColumn("lower", F.lower("text")))
    # Spark NLP's StopWordsCleaner scans the whole list for each token, which takes longer than tokenising.
    stop_words = sorted(rules.stop_words)
    tokens = F.filter("token.result", lambda token: ~token.isin(stop_words)) if stop_words else F.col("token.result")
    return annotated.select(*texts.columns, tokens.alias("tokens"))
