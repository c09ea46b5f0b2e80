"""Training a tagger, scoring any source of entities, and tagging a text."""

import glob
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

from medlex.audit.paper.entities.settings import TaggerSettings
from medlex.audit.paper.entities.sources import open_source
from medlex.audit.paper.entities.spans import Document, Entity, read_iob, score, type_key
from medlex.audit.paper.entities.summary import (
    EntityScoreSummary,
    OverallScores,
    TaggedEntity,
    TaggerSummary,
    TaggingSummary,
)
from medlex.audit.paper.entities.tagger import load_tagger, train_tagger
from medlex.audit.paper.explanations.tables import ENTITY_SCORES
from medlex.audit.settings import AuditSettings
from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.core.outputs import require_safe_out, together
from medlex.store.ledger import Run


def train(
    context: Context, files: Sequence[Path], out: Path, dev: Sequence[Path], settings: TaggerSettings
) -> TaggerSummary:
    """Train a tagger on IOB files and save it. Training runs on the driver, and takes about 3 kB a token."""
    require_safe_out(out.parent, [glob.escape(out.name)], [*files, *dev])
    documents, held_out = _read(files), _read(dev) if dev else []
    with context.progress.step("Training the tagger", settings.epochs) as advance:
        trained = train_tagger(documents, settings, advance)
    with together(out.parent):
        trained.save(out)
    tagger = load_tagger(out)  # what is scored is what was saved
    recorded = {"train": list(map(str, files)), "dev": list(map(str, dev)), **settings.model_dump()}
    run = Run(context.warehouse, "entities train", None, recorded, content=fingerprint(documents, held_out))
    scores = None
    if held_out:
        with context.progress.step("Scoring"):
            scores = _store_scores(run, held_out, [tagger.tag(document.text) for document in held_out])
    summary = TaggerSummary(
        run=run.id,
        sentences=sum(document.text.count("\n") + 1 for document in documents),
        entities=sum(len(document.entities) for document in documents),
        types=sorted(map(type_key, tagger.types)),
        features=len(tagger.rows),
        scores=scores,
        files=[str(out)],
        seconds=context.progress.seconds,
    )
    run.complete(summary)
    return summary


def evaluate(context: Context, files: Sequence[Path], settings: AuditSettings) -> EntityScoreSummary:
    """Score the configured source of entities against IOB files."""
    documents, source = _read(files), open_source(settings.entities, settings.device, context.text_engine)
    with context.progress.step("Finding entities"):
        found = source.tag([document.text for document in documents], lambda: context.spark)
    recorded = {"files": list(map(str, files)), "source": settings.entities.source}
    run = Run(context.warehouse, "entities score", None, recorded, content=fingerprint(documents), source=source.key)
    scores = _store_scores(run, documents, found)
    summary = EntityScoreSummary(run=run.id, source=source.kind, source_name=source.name, scores=scores)
    run.complete(summary)
    return summary


def tag(context: Context, text: str, settings: AuditSettings) -> TaggingSummary:
    """Find a text's entities and store nothing. The summary gives offsets and no words, as it may end up in a log."""
    if not text.strip():
        raise InputError("The text is empty.", "Give a text in quotes.")
    source = open_source(settings.entities, settings.device, context.text_engine)
    [found] = source.tag([text], lambda: context.spark)
    entities = [TaggedEntity(start=entity.start, end=entity.end, type=type_key(entity.type)) for entity in found]
    return {"source": source.kind, "source_name": source.name, "entities": entities}


def _read(files: Sequence[Path]) -> list[Document]:
    if not files:
        raise InputError("No IOB file was given.", "Name one or more.")
    return [document for file in dict.fromkeys(files) for document in read_iob(file)]


def _store_scores(run: Run, documents: list[Document], found: list[list[Entity]]) -> OverallScores:
    overall, *types = rows = score([document.entities for document in documents], found)
    run.warehouse.append(ENTITY_SCORES, rows, run_id=run.id)
    return cast(OverallScores, asdict(overall) | {"types": list(map(asdict, types))})
