"""These are the settings of `embed`. The defaults are Chen et al.'s, and a preset is a set of other values."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from medlex.core.config import Settings
from medlex.counting.combiner import MAX_WINDOW
from medlex.counting.phrases import PhraseSettings
from medlex.embed.evaluate.analogies import AnalogySettings
from medlex.embed.evaluate.projection import MapSettings
from medlex.text.identifiers.withheld_words import PrivacySettings
from medlex.text.marks import MarkSettings
from medlex.text.token_rules import TokenSettings
from medlex.vectors.recipe import RecipeSettings
from medlex.vectors.teacher import TeacherSettings
from medlex.vectors.topical import TopicalSettings

Format = Literal["glove", "word2vec", "word2vec-binary", "parquet", "projector", "model2vec"]


class EmbedSettings(Settings):
    seed: int = Field(1, ge=0)
    dims: tuple[Annotated[int, Field(ge=2, le=2048)], ...] = Field((50, 100, 200, 300), min_length=1)
    window: int = Field(10, ge=1, le=MAX_WINDOW, description="Tokens on each side, at most 20.")
    min_count: int = Field(1, ge=1, description="Rarer words get no vector.")
    formats: tuple[Format, ...] = Field((), description="Written beside the GloVe text file.")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(None, ge=1, description="Training threads. By default, one for each core.")
    buffer_mb: int = Field(1024, ge=1, description="Counts beyond this are streamed from disk.")
    refit_after: float = Field(
        0.1,
        ge=0,
        description="Small appended batches are folded into the last model until the corpus has grown by this share "
        "since it was trained. At 0, every run trains in full.",
    )
    tokens: TokenSettings = TokenSettings()
    reading: MarkSettings = MarkSettings()
    privacy: PrivacySettings = PrivacySettings()
    phrases: PhraseSettings = PhraseSettings()
    recipe: RecipeSettings = RecipeSettings()
    topical: TopicalSettings = TopicalSettings()
    teacher: TeacherSettings = TeacherSettings()
    analogies: AnalogySettings = AnalogySettings()
    map: MapSettings = MapSettings()


class SubsampledRecipe(RecipeSettings):
    """This is the recipe of a stored run that weighted down frequent words, which this release no longer does."""

    subsample: float


class _SubsampledSettings(EmbedSettings):
    recipe: SubsampledRecipe


def stored_embed_settings(recorded: Mapping[str, Any]) -> EmbedSettings:
    """Read the settings that a run recorded. A deleted setting is kept only if it had an effect on that run."""
    if recorded["recipe"].get("subsample"):
        return _SubsampledSettings.model_validate(recorded)
    recipe = {key: value for key, value in recorded["recipe"].items() if key != "subsample"}
    return EmbedSettings.model_validate({**recorded, "recipe": recipe})
