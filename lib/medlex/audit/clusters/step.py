"""Fitting a bank's clusters, and placing later items in them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.attributes import column_clusters, too_small
from medlex.audit.audit_run import AuditRun, ClusteredRun
from medlex.audit.clusters.centres import FAR_QUANTILE, drift, nearest, stored_centres
from medlex.audit.clusters.encoders import ENCODER_CODE, Encoder, stem_inputs
from medlex.audit.clusters.tables import ASSIGNMENTS, CENTROIDS, CLUSTER_CHOICE, CLUSTER_MAP, CLUSTERS, Centroid
from medlex.audit.summary import Drift, EncoderDetails
from medlex.core.arrays import Floats, Ints
from medlex.core.fingerprints import user_changes
from medlex.stats.near_duplicates import near_duplicate_sets
from medlex.store.ledger import Stage

_CODE = ENCODER_CODE.plus(__name__)


@dataclass(frozen=True, eq=False)
class Clustering:
    """`clusters` has a row for each item and a column for each seed, with the main clustering first.

    `encoded` counts the stems that this run placed.
    """

    stage: Stage
    clusters: Ints
    encoded: int
    drift: Drift | None


def cluster_bank(audit: AuditRun, encoder: Encoder) -> Clustering:
    """Fit the bank's clusters or carry them over, and place each new stem in the nearest one."""
    settings, bank = audit.settings, audit.bank
    values, by_column = column_clusters(bank, settings.clusters.column) if settings.clusters.column else ([], None)
    choices: dict[str, Any] = {
        "encoder": encoder.key,
        "cluster settings": settings.clusters.model_dump(exclude={"encoder"}, exclude_defaults=True),
        "seed": settings.seed,
        "wording settings": user_changes(settings.wording),
        "cluster column": sorted(values),
    }
    if too_small(bank, settings):  # so that its clusters are fitted again once it is large enough to test
        choices["size of the bank"] = "too small"
    inputs = {**choices, **stem_inputs(audit), "cluster settings": settings.clusters.model_dump(exclude={"encoder"})}
    inputs["min_items"] = settings.findings.min_items
    with audit.context.progress.step("Clustering"):
        fit = partial(_fit, audit, encoder, values, by_column)
        stage = audit.lasting_stage("clusters", _CODE, inputs, fit, choices)
        encoded = 0 if audit.is_carried_over("clusters") or "clusters" in audit.run.reused else len(bank.distinct)
        if by_column is not None:
            return Clustering(stage, by_column[:, None], encoded, None)
        encoded += _place_new_stems(audit, encoder, stage)
        rows = audit.context.warehouse.read(ASSIGNMENTS, stage_id=stage.id)
        rows = rows.take(pc.index_in(bank.hashes, rows["text_hash"]))
        clusters = pc.list_flatten(rows["clusters"]).to_numpy().reshape(len(bank.ids), -1)
        distances, fitted = (rows[column].to_numpy() for column in ("distance", "fitted"))
        moved = drift(clusters[:, 0], distances, fitted, np.array(stage.details["sizes"]), stage.details["far"])
        return Clustering(stage, clusters, encoded, moved)


def group_near_duplicates(audit: AuditRun, clustering: Clustering) -> ClusteredRun:
    """Find the sets of near-duplicate items, and return the audit with those and its clusters."""
    jaccard = audit.settings.clone_jaccard
    with audit.context.progress.step("Finding near-duplicates"):
        duplicate_sets = near_duplicate_sets(audit.bank.clean_tokens, jaccard)
    key = _CODE.key(clustering.stage.key, stem_inputs(audit), jaccard)
    return ClusteredRun(**vars(audit), clusters=clustering.clusters[:, 0], duplicate_sets=duplicate_sets, key=key)


def _fit(audit: AuditRun, encoder: Encoder, values: list[str], by_column: Ints | None, stage_id: int) -> dict[str, Any]:
    from medlex.audit.clusters import kmeans  # It loads scikit-learn, which a night that fits nothing does not need.

    settings, bank, warehouse = audit.settings, audit.bank, audit.context.warehouse
    fitted = encoder.fit(audit)
    items, long_stems = encoder.encode(audit, fitted, bank.distinct)
    of_item = pc.index_in(bank.hashes, bank.hashes.take(bank.distinct)).to_numpy()
    described = EncoderDetails(kind=encoder.kind, name=encoder.name, key=encoder.key)
    details: dict[str, Any] = {"encoder": described, "encoder_stage": fitted, "long_stems": long_stems}
    with kmeans.laying_out(items, settings.seed) as laid_out:
        if by_column is None:
            choice = kmeans.try_sizes(items, settings.clusters, settings.seed)
            k = kmeans.choose_k(choice, settings.clusters)
            centres = kmeans.fit_centres(items, k, settings.clusters.seeds, settings.seed)
            clusters, distances = _assign(audit, stage_id, bank.distinct, items, centres, fitted=True)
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
        names = kmeans.describe(bank.clean_tokens, main, values, settings.findings.min_items)
        warehouse.append(CLUSTERS, names, stage_id=stage_id)
        with audit.context.progress.step("Mapping the clusters"):
            shown, places = laid_out()
    ids = [bank.ids[row] for row in bank.distinct[shown]]
    points = {"id": ids, "cluster": main[bank.distinct[shown]], "x": places[:, 0], "y": places[:, 1]}
    warehouse.append(CLUSTER_MAP, pa.table(points), stage_id=stage_id)
    return details | {"clusters": len(names), "sizes": np.bincount(main)[1:].tolist()}


def _place_new_stems(audit: AuditRun, encoder: Encoder, stage: Stage) -> int:
    bank, warehouse = audit.bank, audit.context.warehouse
    placed = warehouse.read(ASSIGNMENTS, ["text_hash"], stage_id=stage.id)["text_hash"]
    new = bank.distinct[~pc.is_in(bank.hashes.take(bank.distinct), placed).to_numpy()]
    if len(new):
        centres = stored_centres(warehouse, stage.id)
        _assign(
            audit, stage.id, new, encoder.encode(audit, stage.details["encoder_stage"], new)[0], centres, fitted=False
        )
    return len(new)


def _assign(
    audit: AuditRun, stage_id: int, rows: Ints, items: Floats, centres: list[Floats], fitted: bool
) -> tuple[Ints, Floats]:
    clusters, distances = nearest(items, centres)
    columns = {"text_hash": audit.bank.hashes.take(rows), "clusters": clusters.tolist(), "distance": distances}
    audit.context.warehouse.append(ASSIGNMENTS, pa.table(columns), stage_id=stage_id, fitted=fitted)
    return clusters, distances
