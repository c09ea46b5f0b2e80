"""The JSON file of decisions that a report's page saves."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, NonNegativeInt, StringConstraints, ValidationError

from medlex.audit.answers.model import (
    Answer,
    AnswerFile,
    Decision,
    TypedAnswer,
    spelled_id,
    spelled_verdict,
    subject_of,
)
from medlex.core.errors import InputError
from medlex.core.files import open_text


class _DecisionEntry(BaseModel):
    """A key that is left out is no answer, and null withdraws one. `run` is that of the page it was decided on."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    id: str
    verdict: str | None = None
    note: str | None = None
    text: str | None = None
    options: dict[str, str] | None = None
    patches: list[tuple[NonNegativeInt, NonNegativeInt, Annotated[str, StringConstraints(strip_whitespace=False)]]] = []
    at: AwareDatetime | None = None
    run: str | None = None


class _Decisions(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, alias_generator=lambda name: name.removesuffix("_id"))

    format: Literal["medlex-decisions"]
    version: Literal[1]
    bank: str | None = None
    run: str
    copy_id: str | None = None
    reviewer: str | None = None
    saved: AwareDatetime | None = None
    decisions: list[_DecisionEntry]


def read_decisions(path: Path) -> AnswerFile:
    with open_text(path) as stream:
        content = stream.read()
    try:
        file = _Decisions.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not a decisions file that this medlex reads ({place}: {first['msg']}).",
            "Save it again from the report's page.",
        ) from None
    answers = {}
    for number, entry in enumerate(file.decisions, 1):
        where, identity, given = f"{path}, decision {number}", spelled_id(entry.id), entry.model_fields_set
        if not subject_of(identity) or identity in answers:
            problem = "repeats an earlier one's id" if identity in answers else "has no valid id"
            raise InputError(f"{where} {problem}.", "Save the file again from the report's page.")
        decision = Decision(spelled_verdict(entry.verdict, identity, where), entry.text or None, entry.options or None)
        if (decision.text or decision.options or entry.patches) and subject_of(identity) != "edit":
            raise InputError(f"{where} has a new text, and is not about an edit.", "Put the text in its note.")
        answer, has_decision = (
            Answer(decision, entry.note or None),
            "verdict" in given or any([*decision, entry.patches]),
        )
        answers[identity] = TypedAnswer(
            where, answer, has_decision, "note" in given, entry.run or file.run, entry.at, patches=entry.patches
        )
    return AnswerFile(answers, "page", file.bank or None, file.run, file.copy_id, file.reviewer or None, file.saved)
