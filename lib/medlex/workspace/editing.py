"""The verbs with which editors answer an audit and change a bank. None of them starts Spark."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Union

from medlex.audit.review.summary import ApplySummary, ListedVerdict, ReviewSummary, VerdictList
from medlex.workspace.base import WorkspaceBase
from medlex.workspace.declaring import Argument, Finished, Keyword, Option, verb
from medlex.workspace.parameters import File, Settings, Strings, listed
from medlex.workspace.results import as_frame, as_result

if TYPE_CHECKING:
    import pandas as pd

    from medlex.audit.fix.job import FixSummary
    from medlex.workspace.summary_frame import SummaryFrame

Reviewer = Annotated[
    str | None, Option("Who gave these answers. The default is the name in the file, or else your login.")
]
Overwrite = Annotated[bool, Option("In a conflict, take this file's answer over the stored one.")]
SetColumn = Annotated[str | None, Option("A column whose value the items of one case share.", metavar="COLUMN")]
StatusColumn = Annotated[
    str | None, Option("A column that says whether an item is live, retired or a draft.", metavar="COLUMN")
]


def _verdicts_frame(call: Finished) -> "SummaryFrame":
    return as_frame(call, call.summary["verdicts"], list(ListedVerdict.__annotations__))


class EditingVerbs(WorkspaceBase):
    @verb(as_result)
    def review(
        self,
        verdicts: Annotated[
            Union[File, "pd.DataFrame"],
            Argument(
                "The workbook, filled in, or the decisions file that the report saved.",
                python="A pandas DataFrame works too. It has `verdict` with `finding_id`, `flag_id` or `rule_id`, or "
                "`decision` with `edit_id`, and `note` if you like.",
                metavar="FILE",
            ),
        ],
        *,
        name: Annotated[
            str | None, Option("The bank. The default is the one named in the file, or else the one audited last.")
        ] = None,
        reviewer: Reviewer = None,
        overwrite: Overwrite = False,
    ) -> ReviewSummary:
        """Store verdicts on findings and flags, and decisions on edits, for later runs to show.

        The summary lists any `conflicts`, with both values.
        """
        from medlex.audit.review import job

        source = Path(verdicts) if isinstance(verdicts, str) else verdicts
        return job.review(self._context().warehouse, source, name, reviewer, overwrite)

    @verb(_verdicts_frame)
    def verdicts(
        self,
        *,
        name: Annotated[str | None, Option("The bank. The default is the one audited or reviewed last.")] = None,
        ids: Annotated[
            Strings, Argument("List only these findings, flags or edits, or rules as rule:NAME.", metavar="[ID]...")
        ] = (),
        current: Annotated[bool, Option("List only the answers that hold now.")] = False,
    ) -> VerdictList:
        """List the history of a bank's verdicts and decisions, oldest first, with who gave each and when."""
        from medlex.audit.review.verdict_list import list_verdicts

        return list_verdicts(self._context().warehouse, name, listed(ids), current)

    @verb(as_result)
    def fix(
        self,
        *,
        name: Annotated[str, Option("The bank. Its last audit is used.")],
        out: Annotated[File, Option("The folder for edits.xlsx, edits.csv and the page.", metavar="DIR")],
        findings: Annotated[
            Strings | None,
            Option("Fix only these findings, of any kind, by id or term.", flag="--finding", metavar="ID_OR_TERM"),
        ] = None,
        rules: Annotated[
            Strings | None,
            Option("Fix only the flags of these rules or families, of any severity.", flag="--rule", metavar="NAME"),
        ] = None,
        limit: Annotated[int | None, Option("Propose at most this many edits.", metavar="N")] = None,
        set_column: SetColumn = None,
        status_column: StatusColumn = None,
        editable: Annotated[
            Strings | None, Option("A status whose items may be edited as drafts are.", metavar="STATUS")
        ] = None,
        include_live: Annotated[bool, Option("Also edit live, scored and anchor items, after the drafts.")] = False,
    ) -> "FixSummary":
        """Propose edits that would resolve the open social findings, the errors, and what is marked revise."""
        from medlex.audit.fix import job
        from medlex.audit.fix.choosing import BankRules

        told = BankRules(set_column, status_column, listed(editable), include_live)
        return job.fix(self._context(), name, Path(out), listed(findings), listed(rules), limit, told)

    @verb(as_result)
    def apply(
        self,
        edits: Annotated[File, Argument("edits.xlsx or edits.csv, filled in, or the decisions that the page saved.")],
        bank: Annotated[File, Argument("The bank's own file. It is read as the last audit read it, and not changed.")],
        *,
        out: Annotated[File, Option("The copy to write. The changed items and the log go beside it.", metavar="FILE")],
        name: Annotated[
            str | None, Option("The bank. The default is the one that the edits were proposed for.")
        ] = None,
        all: Annotated[bool, Option("Also take the undecided edits, except those with a caution.")] = False,
        reviewer: Reviewer = None,
        overwrite: Overwrite = False,
        settings: Annotated[
            Settings, Keyword("Its `input` wins over the settings with which the bank was last read.")
        ] = None,
    ) -> ApplySummary:
        """Store the decisions, and write a copy of the bank with the accepted edits, those items alone, and a log."""
        from medlex.audit.fix.apply import ApplyRequest, apply

        reading = self._bank_settings()[0]
        request = ApplyRequest(Path(edits), Path(bank), Path(out), name, all, reviewer, overwrite, reading)
        return apply(self._context().warehouse, request)
