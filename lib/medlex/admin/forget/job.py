"""`forget` erases documents or items, with all that was made from them, from every table and old file.

It starts no JVM.
"""

from dataclasses import asdict

from medlex.admin.forget.erasure import Erasure
from medlex.admin.forget.records import ForgetRequest, ForgottenRecords
from medlex.admin.forget.rules import table_changes
from medlex.admin.maintenance import verified_and_alone
from medlex.admin.summary import ForgetSummary, erased_in_words
from medlex.audit.responses.stored_answers import stored_sittings
from medlex.audit.review.tables import VERDICTS
from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.store.integrity import LOG
from medlex.store.ledger import Run, given_name
from medlex.store.rewrites import Rewrite, rewrite_tables
from medlex.store.tables import declared
from medlex.store.warehouse import Warehouse


def forget(context: Context, request: ForgetRequest, is_confirmed: bool) -> ForgetSummary:
    """Erase what the request names. Unless it `is_confirmed`, refuse with a message that says what would be erased."""
    warehouse, asked = context.warehouse, fingerprint("forget", asdict(request))
    with verified_and_alone(context) as finished:
        if finished and finished.request == asked:
            return finished.summary
        with context.progress.step("Finding what to erase"):
            erasure = Erasure(ForgottenRecords(warehouse, request))
            summary = _summarise(warehouse, erasure)
        if not is_confirmed:
            raise InputError(
                f"This would erase, for good, {erased_in_words(summary)} Nothing has been erased.",
                "To go on, give --yes, or confirm=True in Python.",
            )
        # The ledger's record of this has no id and no erased name, since either may identify a patient.
        run = Run(warehouse, "forget", None if request.everything else request.name, {})
        erasure.results.runs_kept.add(run.id)
        changes = table_changes(erasure)
        summary["run"] = run.id
        counts = {key: value for key, value in summary.items() if isinstance(value, int)}
        with context.progress.step("Erasing", len(changes)) as advance:
            rewrite_tables(warehouse, changes, Rewrite(asked, summary, run.id, counts), advance)
        return summary


def _summarise(warehouse: Warehouse, erasure: Erasure) -> ForgetSummary:
    records, results = erasure.records, erasure.results
    texts = {one.text_hash for one in records.versions}
    holders = {one.name for one in records.remaining if one.text_hash in texts}
    runs = [results.complete[run] for run in results.runs if run in results.complete]
    answers = warehouse.rows(VERDICTS, ["finding_id"], name=list(records.names))
    answered = {row["finding_id"] for row in answers}
    return {
        "run": None,
        "warehouse": warehouse.location,
        "name": records.request.name,
        "ids": len({(one.name, one.id) for one in records.versions}),
        "versions": len(records.versions),
        "current": sum(one.is_current for one in records.versions),
        "answers": len(answered if records.whole_names else answered & erasure.erased_subjects),
        "runs": len(runs),
        "stages": len(results.details) - len(results.stages_kept),
        "runs_of_other_names": sorted({run.given_name for run in runs if run.given_name} - records.names),
        "same_text_in": sorted(filter(None, map(given_name, holders))),
        "same_text_unnamed": any(given_name(name) is None for name in holders),
        "unknown_tables": _unknown_tables(warehouse),
        "sittings": sum(len(stored_sittings(warehouse, name)) for name in records.whole_names),
    }


def _unknown_tables(warehouse: Warehouse) -> list[str]:
    """Return the tables that a later release or another program has put in the warehouse."""
    paths = (file.path.removeprefix(f"{warehouse.root.path}/") for file in warehouse.root.listing(recursive=True))
    found = {path.partition(f"/{LOG}/")[0] for path in paths if f"/{LOG}/" in path}
    return sorted(found - {table.name for table in declared()})
