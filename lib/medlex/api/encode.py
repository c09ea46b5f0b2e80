"""Giving texts their vectors."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Data, Options, listed
from medlex.core.errors import InputError

if TYPE_CHECKING:
    from medlex.embed.encode.job import EncodeSummary


def encode(
    data: Data,
    options: Options,
    *,
    out: Path | None = None,
    vectors: Path | None = None,
    name: str | None = None,
    dim: int | None = None,
    blend: str | None = None,
    blend_share: float | None = None,
    lines: bool = False,
    store: bool = False,
) -> EncodeSummary:
    """With a model's file, or else with the newest model of a corpus in the warehouse."""
    from medlex.embed.encode import job as pipeline
    from medlex.embed.stored_models import choose_model
    from medlex.vectors.blend import BLEND_SHARE, Blend, TextEncoder

    if blend_share is not None and not blend:
        raise InputError("--blend-share is the share of a sentence encoder.", "Name one with --blend.")
    config = options.load()
    context = options.context(config)
    model = choose_model(context.warehouse, vectors, name, dim)
    other = Blend.of(blend, BLEND_SHARE if blend_share is None else blend_share) if blend else None
    request = pipeline.EncodeRequest(
        listed(data), TextEncoder(model, other), out, lines, store, config.embed.privacy.keep_identifiers
    )
    return pipeline.encode(context, request, config.input)
