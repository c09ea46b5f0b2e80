"""One declaration gives a verb to Python and to the command line."""

import inspect
import pickle

import pandas as pd
import pytest
import typer

import medlex
from medlex.cli.commands import COMMANDS, Group, build_app
from medlex.config import Config
from medlex.workspace.declaring import declared_parameters
from support import run, summary

VERBS = {name: verb for name, verb in inspect.getmembers(medlex.Workspace, inspect.isfunction) if name[0] != "_"}
DRAFT = "A 45-year-old man denies chest pain."


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.txt").write_text("liver 1 0 0\nhepatic 1 0 1\nkidney 0 1 0\n")
    return medlex.Workspace(quiet=True)


@pytest.fixture
def audit_config(work, monkeypatch):
    """Return the config with which a call would have run the audit."""

    class Reached(BaseException):
        pass

    def stop(self, config):
        raise Reached(config)

    def config_of(call):
        with pytest.raises(Reached) as reached:
            call()
        return reached.value.args[0]

    monkeypatch.setattr(medlex.Workspace, "_context", stop)
    return config_of


def test_every_flag_that_does_more_than_print_is_a_keyword():
    built, left = typer.main.get_command(build_app()).commands, set()
    for name, entry in COMMANDS.items():
        for word, command in entry.commands.items() if isinstance(entry, Group) else [(None, entry)]:
            flags = {one.name for one in (built[name].commands[word] if word else built[name]).params}
            left |= {f"{name} {flag}" for flag in flags - {*inspect.signature(command.verb).parameters}}
    # The actions of `runs` are verbs of their own.
    assert {flag for flag in left if not flag.endswith((" warehouse", " config", " json"))} == {
        "check all",
        *(f"runs {flag}" for flag in ("action", "ids", "out", "redact")),
    }


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_each_parameter_is_documented_and_its_setting_exists(verb):
    for parameter, declared in declared_parameters(verb):
        assert f"- `{parameter.name}`: {declared.help}" in verb.__doc__
        for key in [declared.setting] if isinstance(declared.setting, str) else declared.setting:
            assert parameter.kind is parameter.KEYWORD_ONLY
            model = Config
            for part in key.split("."):
                model = model.model_fields[part].annotation


def test_keywords_and_flags_give_the_same_settings(work, audit_config, tmp_path):
    keywords = {"attributes": "topic", "clusters": 12, "key_base": 0, "rates": "r.csv", "ignore_ids": True}
    flags = ["--attribute", "topic", "--clusters", 12, "--key-base", 0, "--rates", "r.csv", "--ignore-ids"]
    config = audit_config(lambda: work.audit("bank.csv", out="o", **keywords))
    assert config == audit_config(lambda: run("audit", "bank.csv", "--out", "o", *flags))
    assert (config.audit.attributes, config.audit.clusters.k, config.input.key_base) == (("topic",), 12, 0)
    assert (config.audit.rates, config.input.ignore_ids) == (tmp_path / "r.csv", True)


def test_a_keyword_wins_over_settings_and_lasts_one_call(audit_config, tmp_path):
    (tmp_path / "c.toml").write_text("[input]\nappend = true\n[audit]\nseed = 2\nfolds = 3\n")
    work, settings = medlex.Workspace(config="c.toml"), {"audit": {"seed": 3, "folds": 4}}
    config = audit_config(lambda: work.audit(out="o", seed=0, append=False, settings=settings))
    assert (config.audit.seed, config.audit.folds, config.input.append) == (0, 4, True)
    assert settings == {"audit": {"seed": 3, "folds": 4}}
    assert audit_config(lambda: work.audit(out="o")).audit.seed == 2


def test_a_frame_carries_the_commands_summary(work):
    frame = work.neighbours("liver", vectors="v.txt", top=1)
    assert frame.summary == summary("neighbours", "liver", "--vectors", "v.txt", "--top", 1)
    assert (frame["word"].tolist(), "word" in frame.summary) == (["hepatic"], False)
    assert type(frame.head()) is pd.DataFrame
    assert pickle.loads(pickle.dumps(frame)).summary == frame.summary


def test_fail_on_raises_with_the_summary(work):
    with pytest.raises(medlex.FailOnError, match="flag is met") as raised:
        work.check("A 45-year-old junkie has chest pain.", fail_on="flag")
    assert raised.value.summary["drafts"][0]["flags"]
    assert work.check(DRAFT, fail_on=["balance"]).summary["gaps"] == []
    with pytest.raises(medlex.InputError, match="no condition 'new'"):
        work.check(DRAFT, fail_on="new")


def test_a_dry_run_has_a_summary_and_no_tables(work, tmp_path):
    (tmp_path / "bank.csv").write_text(f"id,body\n1,{DRAFT}\n")
    result = work.ingest("items", "bank.csv", dry_run=True, text_column="body")
    assert (result.summary["kept"], result.run) == (1, "")
    assert DRAFT not in repr(result) + result._repr_html_()
    with pytest.raises(medlex.InputError, match="recorded no run"):
        result.table("items")


def test_one_check_gives_the_flags_and_the_balance_too(work, tmp_path):
    form = tmp_path / "form.csv"
    form.write_text(f"id,stem\n1,{DRAFT}\n2,A 30-year-old woman has a cough.\n")
    checked, flags, balance = work.check(form), work.flags(form), work.balance(form)
    form.unlink()
    assert (flags["rule"].tolist(), balance.empty) == (["denies"], False)
    assert work.flags(checked).equals(flags)
    assert work.balance(checked).equals(balance)
    with pytest.raises(medlex.InputError, match="already made"):
        work.flags(checked, style="house.toml")
