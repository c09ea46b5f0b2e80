"""What a named bank carries over from one night to the next: its clusters, and the slow stages that rest on them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from medlex.audit.settings import AuditSettings
from medlex.audit.summary import Fit
from medlex.core.fingerprints import fingerprint
from medlex.store.ledger import CompleteRun, Run, Stage, find_stage
from medlex.store.stage_keys import changed_parts


class CarriedStages:
    """`fits` goes into the run's summary. `previous` is the audit to carry stages over from, if any."""

    def __init__(self, run: Run, settings: AuditSettings, previous: CompleteRun | None, items: int) -> None:
        self.fits: dict[str, Fit] = {}
        self._run, self._settings, self._previous, self._items = run, settings, previous, items

    def stage(self, name: str, recipe: Mapping[str, Any], fit: Callable[[], Stage], sections: Sequence[str]) -> Stage:
        """The last audit's stage if its `recipe` is the same, whatever else has changed. Otherwise `fit()`.

        A fit of format 1 did not record its recipe's parts. It is carried over if these `sections` of the settings
        are as they were, and the stages before it were carried over too.
        """
        parts = {part: fingerprint(value) for part, value in recipe.items()}
        before: Fit | None = self._previous.summary["fits"].get(name) if self._previous else None
        if before:
            changed = changed_parts(before["parts"], parts) if "parts" in before else self._changed_sections(sections)
            if not changed and (stage := find_stage(self._run.warehouse, before["key"])):
                self._run.log(name, "carried over", f"fitted in run {before['run']}; --refit fits it again")
                self.fits[name] = {**before, "parts": parts, "state": "carried over"}
                return stage
        stage = fit()
        self.fits[name] = {
            "stage_id": stage.id,
            "key": stage.key,
            "recipe": fingerprint(parts),
            "parts": parts,
            "run": self._run.id,
            "date": f"{datetime.now(UTC):%Y-%m-%d}",
            "items": self._items,
            "state": "settings changed" if before else "fitted",
        }
        return stage

    def is_carried(self, name: str) -> bool:
        return self.fits[name]["state"] == "carried over"

    def _changed_sections(self, sections: Sequence[str]) -> list[str]:
        assert self._previous
        then = AuditSettings.model_validate(self._previous.config["audit"])
        changed = [name for name in sections if getattr(then, name) != getattr(self._settings, name)]
        return changed + [name for name in self.fits if not self.is_carried(name)]
