"""Predictability and its explanations, read back without importing the models that made them."""

from typing import cast

from medlex.audit.details import ExplanationDetails, PredictabilityDetails
from medlex.reports.audit.explanations import StoredExplanations
from medlex.reports.audit.predictability import Predictability
from medlex.storage.ledger import stage_details
from medlex.storage.tables.explanations import EXPLANATION_TABLES, Explanations
from medlex.storage.tables.predictability import CLEANING_EXAMPLES, PREDICTION_SCORES
from medlex.storage.warehouse import Warehouse


def stored_predictability(warehouse: Warehouse, stage_id: int) -> Predictability:
    return Predictability(
        cast(PredictabilityDetails, stage_details(warehouse, stage_id)),
        warehouse.load(PREDICTION_SCORES, stage_id=stage_id),
        warehouse.load(CLEANING_EXAMPLES, stage_id=stage_id),
    )


def stored_explanations(warehouse: Warehouse, stage_id: int) -> StoredExplanations:
    rows = {name: warehouse.load(table, stage_id=stage_id) for name, table in EXPLANATION_TABLES.items()}
    return StoredExplanations(cast(ExplanationDetails, stage_details(warehouse, stage_id)), Explanations(**rows))
