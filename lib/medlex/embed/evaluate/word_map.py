"""The map of words, as a cached stage."""

import hashlib

from medlex.context import Context
from medlex.embed.evaluate.projection import NEIGHBOURS_AMONG, project
from medlex.embed.settings import EmbedSettings
from medlex.embed.summary import WordMap
from medlex.embed.tables import MAP_POINTS
from medlex.embed.train import EMBED_CODE
from medlex.store.ledger import Run
from medlex.vectors.table import WordVectors

_CODE = EMBED_CODE.plus(__name__, "medlex.embed.evaluate", "medlex.stats")


def map_words(context: Context, run: Run, model: str, vectors: WordVectors, settings: EmbedSettings) -> WordMap:
    def build(stage_id: int) -> dict[str, int]:
        with context.progress.step("Mapping the words"):
            points = project(vectors, settings.map, settings.seed)
        context.warehouse.append(MAP_POINTS, points, stage_id=stage_id)
        return {"words": len(points), "clusters": max(point.cluster for point in points)}

    shown = slice(max(settings.map.words, NEIGHBOURS_AMONG))
    inputs = {
        "vectors": (vectors.words[shown], hashlib.sha256(vectors.matrix[shown].tobytes()).hexdigest()),
        "map settings": settings.map,
        "seed": settings.seed,
    }
    stage = run.stage("map", _CODE, inputs, build)
    return {
        "model": model,
        "dim": vectors.dim,
        "stage_id": stage.id,
        "words": stage.details["words"],
        "clusters": stage.details["clusters"],
    }
