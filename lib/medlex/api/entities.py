"""Biomedical entities. The source is the setting `audit.entities.source`."""

from pathlib import Path

from medlex.api.options import Files, Options, listed
from medlex.audit.paper.entities.summary import EntityScoreSummary, TaggerSummary, TaggingSummary


def train_tagger(files: Files, out: str | Path, options: Options, dev: Files = ()) -> TaggerSummary:
    from medlex.audit.paper.entities import job as entities

    config = options.load()
    return entities.train(options.context(config), _files(files), Path(out), _files(dev), config.audit.entities.tagger)


def score_entities(files: Files, options: Options) -> EntityScoreSummary:
    from medlex.audit.paper.entities import job as entities

    config = options.load()
    return entities.evaluate(options.context(config), _files(files), config.audit)


def tag_entities(text: str, options: Options) -> TaggingSummary:
    from medlex.audit.paper.entities import job as entities

    config = options.load()
    return entities.tag(options.context(config), text, config.audit)


def _files(paths: Files) -> list[Path]:
    return [Path(path) for path in listed(paths)]
