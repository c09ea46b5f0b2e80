"""The code that the real stages' keys follow."""

import ast
from pathlib import Path

import pytest

import medlex
from medlex.core.used_code import used_code


@pytest.mark.parametrize(
    ("start", "used", "unused"),
    [
        (
            "pipelines.embed.training.VectorStages._build",
            ["vectors.glove.cpu", "vectors.ppmi"],
            ["vectors.formats", "audit"],
        ),
        ("pipelines.embed.corpus_counts.count_corpus", ["pipelines.counting", "core.tokens"], ["vectors.glove"]),
        ("audit.stored_readings.read_batches", ["audit.reading", "audit.patients.ages", "audit.wording"], ["stats"]),
        ("pipelines.audit.clusters._fit", ["audit.clusters.kmeans"], ["audit.prediction.classical", "audit.findings"]),
        ("pipelines.audit.predictability.predict", ["audit.prediction.classical", "stats.auc"], ["audit.findings"]),
        ("pipelines.audit.explanations._explain", ["audit.explanations.topics"], ["audit.rules", "vectors.glove"]),
    ],
)
def test_a_stage_follows_its_own_code_and_no_other(start, used, unused):
    modules = [module.removeprefix("medlex.") for module in used_code(f"medlex.{start}")]
    assert set(used) <= set(modules)
    assert [module for module in modules if module.startswith((*unused, "reports", "cli"))] == []


def test_each_name_that_is_given_as_code_leads_to_some():
    """A name that a move has left behind would add nothing to its key, and say nothing."""
    sources = (file.read_text("utf-8") for file in Path(medlex.__file__).parent.rglob("*.py"))
    names = [
        argument.value
        for source in sources
        if "code_fingerprint(" in source
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "code_fingerprint"
        for argument in node.args
        if isinstance(argument, ast.Constant)
    ]
    assert names
    assert [name for name in names if not used_code(name)] == []
