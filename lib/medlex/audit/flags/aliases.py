"""The ids that a redacted report shows for flags, and the way back from them when answers are handed in."""

from dataclasses import replace

from medlex.audit.flags.tables import FLAGS
from medlex.audit.report.redaction import flag_alias
from medlex.audit.review.answers import AnswerFile, subject_of
from medlex.core.fingerprints import fingerprint
from medlex.store.ledger import complete_runs
from medlex.store.warehouse import Warehouse


def alias_key(warehouse: Warehouse, bank: str) -> str:
    """Return a secret that stays the same for a bank's life: a digest of the files from which it was first read."""
    return _alias_keys(warehouse, bank)[0]


def _alias_keys(warehouse: Warehouse, bank: str) -> list[str]:
    """Return a key for each ingest run that began the bank anew. A bank into which another was renamed has two."""
    runs = complete_runs(warehouse, "ingest items", bank)
    firsts = [*runs[:1], *(run for run in runs[1:] if run.summary["added"] == run.summary["current"])]
    return [fingerprint(run.fingerprints) for run in firsts]


def with_real_flag_ids(warehouse: Warehouse, name: str | None, file: AnswerFile) -> AnswerFile:
    """Put each flag's own id in place of its alias. An answer that names no run is to the bank's last audit."""
    issuers = {one.issued_by for identity, one in file.answers.items() if subject_of(identity) == "flag"}
    audits = complete_runs(warehouse, "audit") if issuers else []
    last = [run for run in audits if run.name == name][-1:]
    real: dict[str, str] = {}
    for run in audits:
        if run.run_id in issuers or run in last:
            keys = _alias_keys(warehouse, run.name or "")
            ids = warehouse.read(FLAGS, ["flag_id"], run_id=run.run_id)["flag_id"].to_pylist()
            real |= {flag_alias(flag_id, key): flag_id for key in keys for flag_id in ids}
    answers = {real.get(identity, identity): one for identity, one in file.answers.items()}
    return replace(file, answers=answers, rows=[(real.get(identity, identity), one) for identity, one in file.rows])
