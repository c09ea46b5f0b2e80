"""Loading a corpus or a bank."""

from typing import Literal

from medlex.api.options import Options, Paths, Summary, several


def ingest(kind: Literal["corpus", "items"], paths: Paths, name: str, options: Options) -> Summary:
    from medlex.pipelines import ingest as pipeline

    config = options.load()
    return pipeline.ingest(options.context(config), kind, several(paths), name, config.input).summary
