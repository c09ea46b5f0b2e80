"""This finds the edits on which editors disagree. `apply` does not write them, whichever editor's file it is given."""

from collections import defaultdict
from dataclasses import dataclass

from medlex.audit.review.answers import Answer, Decision, subject_of
from medlex.audit.review.tables import RETURNED_ANSWERS, ReturnedAnswer, Verdict
from medlex.audit.review.verdicts import REVIEW_JOB, copies_of_reviews, verdict_history
from medlex.store.ledger import complete_runs
from medlex.store.warehouse import Warehouse


@dataclass(frozen=True)
class Objection:
    """An objection is a decision that an editor handed in and still holds, and that differs from the stored one."""

    decision: Decision
    reviewer: str | None


def disputed_edits(warehouse: Warehouse, name: str) -> dict[str, list[Objection]]:
    """Return the objections to each edit's stored decision, by the edit's id.

    A decision stands until its own copy changes it, another editor replaces it knowingly, or `--overwrite` settles it.
    """
    sequence = {run.run_id: run.sequence for run in complete_runs(warehouse, None, name)}
    reviews = complete_runs(warehouse, REVIEW_JOB, name)
    copies = copies_of_reviews(reviews)
    history: dict[str, list[Verdict]] = defaultdict(list)
    stored_by_run: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdict_history(warehouse, name):
        if subject_of(verdict.finding_id) == "edit":
            history[verdict.finding_id].append(verdict)
            stored_by_run[verdict.run_id].append(verdict)
    returned: dict[str, list[ReturnedAnswer]] = defaultdict(list)
    for row in warehouse.load(RETURNED_ANSWERS, name=name, subject_id=list(history)):
        returned[row.run_id].append(row)

    def stored_before(identity: str, run_id: str | None) -> Decision:
        earlier = [row for row in history[identity] if sequence[row.run_id] < sequence.get(run_id or "", 0)]
        return Answer.of(earlier[-1] if earlier else None).decision

    # The keys are the edit's id, and then the copy of the file.
    standing: dict[str, dict[str, Objection]] = defaultdict(dict)
    # The keys are the copy of the file, and then the edit's id.
    held: dict[str, dict[str, Decision]] = defaultdict(dict)
    for run in reviews:
        if run.config.get("copy", {}).get("is_earlier") and not stored_by_run[run.run_id]:
            continue
        copy = copies[run.run_id]
        for verdict in stored_by_run[run.run_id]:
            identity, replaced = verdict.finding_id, stored_before(verdict.finding_id, run.run_id)
            if replaced not in (Answer.of(verdict).decision, held[copy].get(identity)):
                standing[identity] = {key: one for key, one in standing[identity].items() if one.decision != replaced}
        # A decision that the file already showed, beside which only a note was typed, is not this editor's.
        decisions = {
            row.subject_id: decision
            for row in returned[run.run_id]
            if row.verdict and (decision := Answer.of(row).decision) != stored_before(row.subject_id, row.issued_by)
        }
        for identity in held[copy].keys() - decisions.keys():
            standing[identity].pop(copy, None)
        for identity, decision in decisions.items():
            if held[copy].get(identity) != decision:
                standing[identity][copy] = Objection(decision, run.summary.get("reviewer"))
        held[copy] = decisions
        for identity in run.config.get("settled", ()):
            standing[identity] = {key: one for key, one in standing[identity].items() if key == copy}
    return {
        identity: objections
        for identity, given in standing.items()
        if (objections := [one for one in given.values() if _differs(one.decision, history[identity][-1])])
    }


def _differs(decision: Decision, stored: Verdict) -> bool:
    """Say whether a decision differs from the stored one. Two rejections agree, whatever text was left beside them."""
    return decision != Answer.of(stored).decision and not decision.verdict == stored.verdict == "reject"


def describe_dispute(stored: Verdict | None, objections: list[Objection]) -> str:
    """Say who chose what, as in "accept by Ann, reject by Ben", without quoting any text."""
    given: list[tuple[str | None, str | None]] = [(stored.verdict, stored.reviewer)] if stored else []
    given += [(one.decision.verdict, one.reviewer) for one in objections]
    return ", ".join(f"{verdict} by {reviewer or 'an unnamed editor'}" for verdict, reviewer in given if verdict)
