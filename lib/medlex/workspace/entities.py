"""The verbs that train, score and try a source of biomedical entities."""

from pathlib import Path
from typing import Annotated

from medlex.audit.paper.entities.summary import EntityScoreSummary, TaggerSummary, TaggingSummary
from medlex.workspace.base import WorkspaceBase
from medlex.workspace.declaring import Argument, Option, verb
from medlex.workspace.parameters import Entities, File, Files, Settings, TransformerDevice, paths, seed_option
from medlex.workspace.results import as_result

IobFiles = Annotated[Files, Argument("IOB files, with a token and its tag on each line.", metavar="FILE...")]


class EntityVerbs(WorkspaceBase):
    @verb(as_result)
    def entities_train(
        self,
        files: IobFiles,
        *,
        out: Annotated[File, Option("The file to write the tagger to.", metavar="FILE.npz")],
        dev: Annotated[Files, Option("IOB files to score the tagger on afterwards.", metavar="FILE")] = (),
        seed: Annotated[int | None, seed_option("audit.entities.tagger.seed")] = None,
        settings: Settings = None,
    ) -> TaggerSummary:
        """Train an entity tagger on IOB files."""
        from medlex.audit.paper.entities import job

        config = self._config()
        return job.train(self._context(config), paths(files), Path(out), paths(dev), config.audit.entities.tagger)

    @verb(as_result)
    def entities_score(
        self, files: IobFiles, *, entities: Entities = None, device: TransformerDevice = None, settings: Settings = None
    ) -> EntityScoreSummary:
        """Give a source's entity-level precision, recall and F1 on IOB files."""
        from medlex.audit.paper.entities import job

        config = self._config()
        return job.evaluate(self._context(config), paths(files), config.audit)

    @verb(as_result)
    def entities_tag(
        self,
        text: Annotated[str, Argument("The text to find entities in.")],
        *,
        entities: Entities = None,
        device: TransformerDevice = None,
        settings: Settings = None,
    ) -> TaggingSummary:
        """List the entities that a source finds in a text."""
        from medlex.audit.paper.entities import job

        config = self._config()
        return job.tag(self._context(config), text, config.audit)
