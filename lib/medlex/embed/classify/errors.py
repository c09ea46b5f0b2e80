"""This counts sampled errors by their kind, as the rule sorted them and as people corrected them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from medlex.embed.classify.summary import CrossValidationDetails, ErrorAnalysis, ErrorCounts, classifier_comparisons
from medlex.embed.classify.tables import ErrorKindsTest, SampledError
from medlex.stats.contingency import homogeneity

SORTED_KINDS = ("no label", "close", "distant")
KINDS = (*SORTED_KINDS, "questionable truth")


@dataclass(frozen=True)
class ReviewedError(SampledError):
    """This is a sampled error with the last verdict and note that a person gave it."""

    verdict: str | None = None
    note: str | None = None

    @property
    def final_kind(self) -> str:
        """Return the error's kind. A person's verdict wins over the kind that the rule gave it."""
        return self.verdict or self.kind


def analyse_errors(errors: Sequence[ReviewedError], details: CrossValidationDetails) -> ErrorAnalysis:
    """Count each model's errors by kind and test each compared pair by chi-square, as in Chen et al.'s Table 4."""
    found = Counter((error.model, error.final_kind) for error in errors)
    reviewed = Counter(error.model for error in errors if error.verdict)
    counts = {model["model"]: [found[model["model"], kind] for kind in KINDS] for model in details["models"]}
    tests = [
        ErrorKindsTest(pair.model, pair.other, **asdict(homogeneity([counts[pair.model], counts[pair.other]])))
        for pair in classifier_comparisons(details)
        if pair.metric == "exact_match"
    ]
    rows = [
        ErrorCounts(
            model=model, no_label=none, close=close, distant=distant, questionable_truth=doubt, reviewed=reviewed[model]
        )
        for model, (none, close, distant, doubt) in counts.items()
    ]
    return {"errors": rows, "error_tests": [asdict(test) for test in tests]}
