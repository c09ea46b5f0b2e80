"""Reading predictability and its explanations back, without importing the models that made them."""

from typing import cast

from medlex.audit.paper.explanations.report import StoredExplanations
from medlex.audit.paper.explanations.tables import EXPLANATION_TABLES, Explanations
from medlex.audit.paper.predictability.report import Predictability
from medlex.audit.paper.predictability.tables import CLEANING_EXAMPLES, PREDICTION_SCORES
from medlex.audit.summary import ExplanationDetails, PredictabilityDetails
from medlex.store.ledger import stage_details
from medlex.store.warehouse import Warehouse


def stored_predictability(warehouse: Warehouse, stage_id: int) -> Predictability:
    return Predictability(
        cast(PredictabilityDetails, stage_details(warehouse, stage_id)),
        warehouse.load(PREDICTION_SCORES, stage_id=stage_id),
        warehouse.load(CLEANING_EXAMPLES, stage_id=stage_id),
    )


def stored_explanations(warehouse: Warehouse, stage_id: int) -> StoredExplanations:
    rows = {name: warehouse.load(table, stage_id=stage_id) for name, table in EXPLANATION_TABLES.items()}
    return StoredExplanations(cast(ExplanationDetails, stage_details(warehouse, stage_id)), Explanations(**rows))
