"""What the command line does before, or without, Spark."""

import subprocess
import sys

import pytest
from deltalake import DeltaTable

from medlex.config import load_config
from support import run, summary

VECTORS = "liver 1 0 0\nhepatic 1 0 1\nkidney 0 1 0\nrenal 0 1 1\nbone 0 -1 0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "empty.jsonl": "\n",
        "header.csv": "id,stem\n",
        "odd.csv": "id,words\n1,x\n",
        "good.csv": "id,text\n1,x\n",
        "typo.toml": "[embed]\nwindo = 5\n",
        "value.toml": "[audit.findings]\nq = 2\n",
        "flat.toml": "[embed]\nphrases = true\n",
        "broken.toml": "[embed\n",
        "v.txt": VECTORS,
        "q.csv": "#Organs\nliver,hepatic,kidney,renal\nliver,hepatic,lung,pulmonary\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize("job", ["embed", "audit"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.jsonl", "Nothing exists at nowhere.jsonl"),
        ("empty.jsonl", "empty.jsonl is empty"),
        ("header.csv", "header.csv is empty"),
        ("odd.csv", "--text-column"),
        ("good.csv --id-column code", "no column 'code'"),
        ("good.csv --config typo.toml", "Unknown config key 'embed.windo'. Did you mean 'window'?"),
        ("good.csv --config value.toml", "'audit.findings.q' is not valid"),
        ("good.csv --config broken.toml", "not valid TOML"),
        ("good.csv --config flat.toml", "'embed.phrases' is a table"),
        ("good.csv --warehouse w[1]", "because of the '['"),
        ("good.csv --preset best", "recommended or paper"),
        ("good.csv --encoding klingon", "no encoding named klingon"),
        ("good.csv --out v.txt/o", "is a file"),
        ("good.csv --warehouse v.txt", "is a file"),
        ("--name bank", "named 'bank'"),
        ("", "No input was given"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(tmp_path, job, arguments, message):
    before = sorted(tmp_path.iterdir())
    outcome = run(job, "--out", "o", *arguments.split())
    assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)
    assert message in outcome.err
    assert sorted(tmp_path.iterdir()) == before


def test_flags_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    (tmp_path / "conf").mkdir()
    file = tmp_path / "conf/a.toml"
    file.write_text('[embed]\nseed = 5\nwindow = 3\ndims = [8]\n[embed.tokens.stop_words]\nextend = "more.txt"\n')
    settings = load_config(file, {"embed": {"seed": 7, "window": None}}).embed
    assert (settings.seed, settings.window, settings.dims, settings.min_count) == (7, 3, (8,), 2)
    assert settings.tokens.stop_words.extend == tmp_path / "conf/more.txt"
    assert load_config(None, {"preset": "Paper"}).embed.dims == (50, 100, 200, 300)


def test_analogies_go_to_a_table_that_deltalake_opens():
    [model] = summary("evaluate", "analogies", "v.txt", "--questions", "q.csv")["models"]
    assert (model["questions"], model["covered"], model["top1"], model["top3"]) == (2, 1, 1, 1)
    answers = DeltaTable("medlex-warehouse/analogy_answers").to_pyarrow_dataset().to_table().sort_by("number")
    assert answers["missing"].to_pylist() == [[], ["lung", "pulmonary"]]
    assert "1 (50.0%)" in run("evaluate", "analogies", "v.txt", "--questions", "q.csv").out


def test_similarity_gives_rho_and_coverage(tmp_path):
    (tmp_path / "p.txt").write_text("liver\thepatic\t9\nliver\tkidney\t5\nkidney\tbone\t1\nlung\tbone\t3\n")
    [model] = summary("evaluate", "similarity", "v.txt", "--pairs", "p.txt")["models"]
    assert (model["pairs"], model["all_pairs"]["pairs"], model["common_pairs"]["pairs"]) == (4, 4, 3)
    assert model["common_pairs"]["rho"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "barred"),
    [("--help", "pyspark numpy pydantic"), ("neighbours liver --vectors v.txt", "pyspark numba sklearn")],
)
def test_quick_commands_load_nothing_heavy(arguments, barred):
    command = [sys.executable, "-X", "importtime", "-m", "medlex", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {line.rpartition("|")[2].strip() for line in log.splitlines()} & set(barred.split())
