"""Fitting a bank's clusters, and placing later items in them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.attributes import column_clusters, too_small
from medlex.audit.bank import build_bank
from medlex.audit.carry_over import CarriedStages
from medlex.audit.clusters import kmeans
from medlex.audit.clusters.centres import FAR_QUANTILE, drift, nearest, stored_centres
from medlex.audit.clusters.encoders import Encoder, stem_inputs
from medlex.audit.clusters.kmeans import describe, lay_out
from medlex.audit.clusters.tables import ASSIGNMENTS, CENTROIDS, CLUSTER_CHOICE, CLUSTER_MAP, CLUSTERS, Centroid
from medlex.audit.study import LoadedBank
from medlex.audit.summary import Drift, EncoderDetails
from medlex.core.arrays import Floats, Ints
from medlex.core.fingerprints import user_changes
from medlex.store.ledger import Stage


@dataclass(frozen=True, eq=False)
class Clustering:
    """`clusters` is items by seeds, the main clustering first. `encoded` counts the stems that this run placed."""

    stage: Stage
    clusters: Ints
    encoded: int
    drift: Drift | None


def cluster_bank(source: LoadedBank, encoder: Encoder, carried: CarriedStages) -> Clustering:
    settings, bank = source.settings, source.bank
    values, by_column = column_clusters(bank, settings.clusters.column) if settings.clusters.column else ([], None)
    recipe: dict[str, Any] = {
        "encoder": encoder.key,
        "cluster settings": settings.clusters.model_dump(exclude={"encoder"}, exclude_defaults=True),
        "seed": settings.seed,
        "wording settings": user_changes(settings.wording),
        "cluster column": sorted(values),
    }
    if too_small(bank, settings):  # so that its clusters are fitted again once it is large enough to test
        recipe["size of the bank"] = "too small"
    inputs = {**recipe, **stem_inputs(source), "cluster settings": settings.clusters.model_dump(exclude={"encoder"})}
    inputs["min_items"] = settings.findings.min_items
    with source.context.progress.step("Clustering"):
        fit = partial(
            source.run.stage,
            "clusters",
            inputs,
            partial(_fit, source, encoder, values, by_column),
            (column_clusters, build_bank),
        )
        stage = carried.stage("clusters", recipe, fit, ("clusters", "seed", "wording"))
        encoded = 0 if carried.is_carried("clusters") or "clusters" in source.run.reused else len(bank.distinct)
        if by_column is not None:
            return Clustering(stage, by_column[:, None], encoded, None)
        encoded += _place_new_stems(source, encoder, stage)
        rows = source.context.warehouse.read(ASSIGNMENTS, stage_id=stage.id)
        rows = rows.take(pc.index_in(bank.hashes, rows["text_hash"]))
        clusters = pc.list_flatten(rows["clusters"]).to_numpy().reshape(len(bank.ids), -1)
        distances, fitted = (rows[column].to_numpy() for column in ("distance", "fitted"))
        moved = drift(clusters[:, 0], distances, fitted, np.array(stage.details["sizes"]), stage.details["far"])
        return Clustering(stage, clusters, encoded, moved)


def _fit(
    source: LoadedBank, encoder: Encoder, values: list[str], by_column: Ints | None, stage_id: int
) -> dict[str, Any]:
    settings, bank, warehouse = source.settings, source.bank, source.context.warehouse
    fitted = encoder.fit(source)
    items, long_stems = encoder.encode(source, fitted, bank.distinct)
    of_item = pc.index_in(bank.hashes, bank.hashes.take(bank.distinct)).to_numpy()
    described = EncoderDetails(kind=encoder.kind, name=encoder.name, key=encoder.key)
    details: dict[str, Any] = {"encoder": described, "encoder_stage": fitted, "long_stems": long_stems}
    if by_column is None:
        choice = kmeans.try_sizes(items, settings.clusters, settings.seed)
        k = kmeans.choose_k(choice, settings.clusters)
        centres = kmeans.fit_centres(items, k, settings.clusters.seeds, settings.seed)
        clusters, distances = _assign(source, stage_id, bank.distinct, items, centres, fitted=True)
        rows = [
            Centroid(clustering, cluster, vector)
            for clustering, vectors in enumerate(centres)
            for cluster, vector in enumerate(vectors, 1)
        ]
        warehouse.append(CENTROIDS, rows, stage_id=stage_id)
        warehouse.append(CLUSTER_CHOICE, choice, stage_id=stage_id)
        details |= {"stability": kmeans.agreement(clusters.T), "far": float(np.quantile(distances, FAR_QUANTILE))}
        main = clusters[of_item, 0]
    else:
        main = by_column
    names = describe(bank.clean_tokens, main, values, settings.findings.min_items)
    warehouse.append(CLUSTERS, names, stage_id=stage_id)
    with source.context.progress.step("Mapping the clusters"):
        shown, places = lay_out(items, settings.seed)
        ids = [bank.ids[row] for row in bank.distinct[shown]]
        points = {"id": ids, "cluster": main[bank.distinct[shown]], "x": places[:, 0], "y": places[:, 1]}
        warehouse.append(CLUSTER_MAP, pa.table(points), stage_id=stage_id)
    return details | {"clusters": len(names), "sizes": np.bincount(main)[1:].tolist()}


def _place_new_stems(source: LoadedBank, encoder: Encoder, stage: Stage) -> int:
    bank, warehouse = source.bank, source.context.warehouse
    placed = warehouse.read(ASSIGNMENTS, ["text_hash"], stage_id=stage.id)["text_hash"]
    new = bank.distinct[~pc.is_in(bank.hashes.take(bank.distinct), placed).to_numpy()]
    if len(new):
        centres = stored_centres(warehouse, stage.id)
        _assign(
            source, stage.id, new, encoder.encode(source, stage.details["encoder_stage"], new)[0], centres, fitted=False
        )
    return len(new)


def _assign(
    source: LoadedBank, stage_id: int, rows: Ints, items: Floats, centres: list[Floats], fitted: bool
) -> tuple[Ints, Floats]:
    clusters, distances = nearest(items, centres)
    columns = {"text_hash": source.bank.hashes.take(rows), "clusters": clusters.tolist(), "distance": distances}
    source.context.warehouse.append(ASSIGNMENTS, pa.table(columns), stage_id=stage_id, fitted=fitted)
    return clusters, distances
