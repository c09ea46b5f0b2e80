"""The verbs that test vector files, whoever trained them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from medlex.core.packages import require_package
from medlex.workspace import parameters as shared
from medlex.workspace.base import WorkspaceBase
from medlex.workspace.declaring import Argument, Option, verb
from medlex.workspace.parameters import Data, File, Files, listed, optional_path, paths
from medlex.workspace.results import as_result

if TYPE_CHECKING:
    from medlex.embed.classify.summary import ErrorReviewSummary
    from medlex.embed.summary import AnalogiesSummary, ClassificationSummary, MapSummary, SimilaritySummary

Vectors = Annotated[Files, Argument("Models or vector files, in any format that medlex reads.", metavar="VECTORS...")]
ReportFolder = Annotated[File | None, Option("A folder for a report, with its charts and tables.", metavar="DIR")]


class EvaluateVerbs(WorkspaceBase):
    @verb(as_result)
    def evaluate_analogies(
        self,
        vectors: Vectors,
        *,
        questions: Annotated[
            File, Option("A file of analogies: rows of a, b, c and d, under # or : headings.", metavar="FILE")
        ],
        out: ReportFolder = None,
        method: shared.AnalogyMethod = None,
        preset: shared.Preset = None,
        seed: shared.EmbedSeed = None,
        encoding: shared.Encoding = None,
        settings: shared.Settings = None,
    ) -> "AnalogiesSummary":
        """Score vectors on analogies, top-1 and top-3 by category, and test those of one size against each other."""
        from medlex.embed.evaluate import job

        config = self._config()
        return job.evaluate_analogies(
            self._context(config), paths(vectors), Path(questions), optional_path(out), config
        )

    @verb(as_result)
    def evaluate_similarity(
        self,
        vectors: Vectors,
        *,
        pairs: Annotated[File, Option("A file with rows of two terms or sentences and a rating.", metavar="FILE")],
        out: ReportFolder = None,
        seed: shared.EmbedSeed = None,
        encoding: shared.Encoding = None,
        settings: shared.Settings = None,
    ) -> "SimilaritySummary":
        """Compare cosines with people's ratings by Spearman's rho, and test every two models against each other."""
        from medlex.embed.evaluate import job

        config = self._config()
        return job.evaluate_similarity(self._context(config), paths(vectors), Path(pairs), optional_path(out), config)

    @verb(as_result)
    def evaluate_map(
        self,
        vectors: Annotated[File, Argument("A vector file, with its most frequent words first.")],
        *,
        out: shared.Out,
        words: Annotated[
            int | None, Option("How many of its first words to draw. The default is 3,000.", setting="embed.map.words")
        ] = None,
        seed: shared.EmbedSeed = None,
        settings: shared.Settings = None,
    ) -> "MapSummary":
        """Draw a searchable map of words, by PCA, t-SNE and k-means."""
        from medlex.embed.evaluate import job

        config = self._config()
        return job.evaluate_map(self._context(config), Path(vectors), Path(out), config)

    @verb(as_result)
    def evaluate_classification(
        self,
        data: Annotated[
            Data | None,
            shared.data_argument(
                "The labelled corpus, as files, folders or globs. The default is what `name` holds.", "[PATH]..."
            ),
        ] = None,
        *,
        vectors: Annotated[Files, Option("Vector files: yours first, and then those to compare with.", metavar="FILE")],
        out: Annotated[
            File | None, Option("A folder for the report, the classifier and errors.xlsx.", metavar="DIR")
        ] = None,
        name: Annotated[str | None, Option("Identifies the corpus between runs.")] = None,
        preset: shared.Preset = None,
        seed: shared.EmbedSeed = None,
        within_fold: Annotated[
            bool, Option("Also test vectors of the first file's size, trained in each fold without its test half.")
        ] = False,
        train_on: Annotated[
            Data | None,
            Option(
                "The corpus to train those vectors on, which implies `within_fold`. The default is the labelled one.",
                python=shared.OR_A_FRAME,
                metavar="PATH",
                typed_as=list[str],
            ),
        ] = None,
        device: Annotated[
            str | None, shared.device_option("the network and each fold's vectors train", "embed.device")
        ] = None,
        partitions: shared.Partitions = None,
        text_column: shared.TextColumn = None,
        id_column: shared.IdColumn = None,
        labels_column: shared.LabelsColumn = None,
        group_column: shared.GroupColumn = None,
        allow_retire: shared.AllowRetire = False,
        ignore_ids: shared.IgnoreIds = False,
        encoding: shared.Encoding = None,
        sheet: shared.Sheet = None,
        max_rejected: shared.MaxRejected = None,
        settings: shared.Settings = None,
    ) -> "ClassificationSummary":
        """Compare vectors by how well they label documents, in 5x2 cross-validation, and save a classifier."""
        require_package("torch", "Classification")
        from medlex.embed.classify import job

        config = self._config()
        request = job.ClassificationRequest(
            listed(data), paths(vectors), optional_path(out), name, within_fold, listed(train_on)
        )
        return job.evaluate_classification(self._context(config), request, config)

    @verb(as_result)
    def evaluate_errors(
        self,
        file: Annotated[File, Argument("errors.xlsx with a person's verdicts, or its sheet saved as CSV.")],
        *,
        encoding: shared.Encoding = None,
    ) -> "ErrorReviewSummary":
        """Read a reviewed sample of classification errors, and test whether the models make the same kinds of error."""
        from medlex.embed.classify.error_review import review_errors

        config = self._config()
        return review_errors(self._context(config), Path(file), config.input.encoding)
