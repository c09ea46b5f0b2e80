"""Tokenising with Spark NLP: by medlex's rules, or by a pipeline of the user's."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.text.token_rules import TokenRules

if TYPE_CHECKING:
    from pyspark.ml import Pipeline, PipelineModel
    from pyspark.sql import DataFrame, SparkSession


def tokenise(texts: DataFrame, rules: TokenRules) -> DataFrame:
    """Add the `tokens` of the column `text`.

    Sentences are not detected: every sentence end is a separator anyway, and the window runs across the whole text.
    """
    from pyspark.ml import PipelineModel
    from pyspark.sql import functions as F
    from sparknlp.annotator import RegexTokenizer
    from sparknlp.base import DocumentAssembler

    text = F.col("text")
    for pattern, replacement in rules.rewrites:
        text = F.regexp_replace(text, pattern, replacement)
    pipeline = PipelineModel(
        [
            DocumentAssembler().setInputCol("lower").setOutputCol("document"),
            RegexTokenizer().setInputCols("document").setOutputCol("token").setPattern(rules.separator),
        ]
    )
    annotated, tokens = pipeline.transform(texts.withColumn("lower", F.lower(text))), F.col("token.result")
    if stop_words := sorted(rules.stop_words):
        # Spark NLP's StopWordsCleaner scans the whole list for each token, which takes longer than tokenising.
        tokens = F.filter(tokens, lambda token: ~token.isin(stop_words))
    if rules.renames:
        renames = F.create_map(*map(F.lit, chain(*rules.renames.items())))
        renamed = list(rules.renames)
        tokens = F.transform(tokens, lambda token: F.when(token.isin(renamed), renames[token]).otherwise(token))
    return annotated.select(*texts.columns, tokens.alias("tokens"))


@dataclass(frozen=True)
class UserPipeline:
    """A Spark ML pipeline that reads the column `text`, and whose last column of tokens is `column`."""

    model: PipelineModel
    column: str
    is_annotation: bool
    key: str

    @classmethod
    def of(cls, spark: SparkSession, given: Pipeline | PipelineModel) -> UserPipeline:
        """Wrap the user's pipeline.

        An unfitted one is fitted on no text, which is all that rule-based annotators need.
        """
        from pyspark.ml import Pipeline, PipelineModel
        from pyspark.sql import functions as F

        remedy = "Give a Spark NLP pipeline that reads the column `text` and ends in tokens."
        if not isinstance(given, Pipeline | PipelineModel):
            raise InputError(f"The pipeline is a {type(given).__name__}.", remedy)
        nothing = spark.range(0).select(F.lit("").alias("text"))
        try:
            model = given.fit(nothing) if isinstance(given, Pipeline) else given
            columns = model.transform(nothing).schema
        except Exception as error:  # from Python or the JVM, and it has seen no text that it could quote
            raise InputError(f"The pipeline cannot run: {str(error).strip().splitlines()[0]}", remedy) from error
        for field in reversed(columns.fields):
            is_annotation = field.metadata.get("annotatorType") == "token"
            if is_annotation or field.dataType.simpleString() == "array<string>":
                return cls(
                    model, field.name, is_annotation, fingerprint(field.name, list(map(_describe, model.stages)))
                )
        raise InputError("The pipeline makes no column of tokens.", remedy)

    def tokenise(self, texts: DataFrame) -> DataFrame:
        """Add the pipeline's `tokens`. White space in a token becomes `_`, since vector files end a word at a space."""
        from pyspark.sql import functions as F

        found = F.col(f"`{self.column}`.result" if self.is_annotation else f"`{self.column}`")
        joined = F.transform(found, lambda token: F.regexp_replace(F.trim(token), r"(?U)\s+", "_"))
        tokens = F.coalesce(F.filter(joined, lambda token: token != ""), F.array().cast("array<string>"))
        return self.model.transform(texts).select(*texts.columns, tokens.alias("tokens"))


def _describe(stage: Any) -> list[Any]:
    """Return what identifies a pipeline stage.

    A fitted stage may hold a dictionary that no parameter shows, so its id, which survives saving, stands for that.
    """
    return [stage.uid, sorted((param.name, str(value)) for param, value in stage.extractParamMap().items())]
