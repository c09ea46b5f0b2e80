"""Biomedical entities. The source is the setting `audit.entities.source`."""

from pathlib import Path

from medlex.api.options import Options, Paths, Summary, several


def train_tagger(files: Paths, out: str | Path, options: Options, dev: Paths = ()) -> Summary:
    from medlex.pipelines import entities

    config = options.load()
    return entities.train(options.context(config), _files(files), Path(out), _files(dev), config.audit.entities.tagger)


def score_entities(files: Paths, options: Options) -> Summary:
    from medlex.pipelines import entities

    config = options.load()
    return entities.evaluate(options.context(config), _files(files), config.audit)


def tag_entities(text: str, options: Options) -> Summary:
    from medlex.pipelines import entities

    config = options.load()
    return entities.tag(options.context(config), text, config.audit)


def _files(paths: Paths) -> list[Path]:
    return [Path(path) for path in several(paths)]
