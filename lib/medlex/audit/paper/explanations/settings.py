"""The `[audit.explanations]` and `[audit.topics]` tables of the config file."""

from pydantic import Field

from medlex.core.config import Settings


class ExplanationSettings(Settings):
    enabled: bool = Field(True, description="Topics, entities and spread over metadata. They need predictability.")
    affirmed: bool = Field(True, description="Leave out entities that are negated, or are not of the patient.")
    cloud_size: int = Field(30, ge=1, le=200, description="Entities in a cloud.")
    chart_size: int = Field(8, ge=1, le=50, description="Distinguishing entities in the chart beside it.")


class TopicSettings(Settings):
    count: int = Field(2, ge=1, le=50, description="LDA topics for each cluster and group.")
    terms: int = Field(10, ge=1, le=100, description="Words kept for each topic.")
    relevance: float = Field(
        0.6, ge=0, le=1, description="1 ranks a topic's words by probability, and 0 by their lift over the bank."
    )
    sweeps: int = Field(200, ge=2, description="The Gibbs sampler's sweeps. The later half are averaged.")
    min_items: int = Field(10, ge=2, description="Fewer correctly predicted items than this get no topics.")
