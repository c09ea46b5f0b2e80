"""The docs agree with the code. `tests/e2e/test_manual.py` runs their examples; these tests need no JVM."""

import inspect
import re
import shlex
import subprocess
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest

from doc_examples import ALL_PAGES, MANUAL, REFERENCE, ROOT, blocks, inline, shell_commands, tokens
from medlex.audit.balance.targets import read_targets
from medlex.audit.findings.rates import read_rates
from medlex.audit.flags.rulebook import read_house_style
from medlex.config import load_config
from medlex.inputs.scrape.settings import load_profile

COMMANDS = dict(REFERENCE["commands"]())
# The recipe for Databricks names a flag of pip.
FLAGS_OF_OTHER_PROGRAMS = {"--no-deps"}


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = (text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_spans(page):
    return [piece.content for piece in inline(page) if piece.type == "code_inline"]


def find_command(words):
    """Split what follows `medlex` into the command that it names and that command's arguments."""
    for length in (2, 1):
        if command := COMMANDS.get(" ".join(["medlex", *words[:length]])):
            return command, words[length:]
    raise AssertionError(f"there is no command medlex {' '.join(words[:2])}")


def check_shell_command(words):
    """Parse a call of medlex, however it is launched, and look up what any other program is given."""
    program, *arguments = words
    launcher = next((word for word in arguments if word.startswith("jobs/")), None)
    if program == "medlex" or launcher or words[:2] == ["docker", "run"]:
        after = words[words.index(launcher or "medlex") + 1 :]
        command, given = find_command([Path(launcher).stem, *after] if launcher else after)
        command.make_context(command.name, given)
    elif program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        assert {word for word in arguments if "=" not in word} <= set(targets), words
    elif program == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert set(re.findall(r"\[(\w+)\]", " ".join(arguments))) <= set(extras), words
    for word in arguments:
        assert not re.match(r"(jobs|conf|docker|scripts|benchmarks)/", word) or (ROOT / word).exists(), words


def test_the_generated_pages_are_current():
    for file, page in REFERENCE["PAGES"].items():
        written = (ROOT / "docs/reference" / file).read_text(encoding="utf-8")
        assert written == "\n".join(page()) + "\n", "run `make docs`"


@pytest.mark.parametrize("page", ALL_PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = [piece.attrs.get("href") or piece.attrs.get("src") for piece in inline(page)]
    for file, _, anchor in (link.partition("#") for link in links if link and ":" not in link):
        target = ((ROOT / page).parent / file if file else ROOT / page).resolve()
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = {piece.attrs.get("href") for piece in inline("README.md")}
    assert set(ALL_PAGES) - linked == {"README.md"}


def test_the_pages_that_the_source_names_exist():
    folders = ("lib", "conf", "docker", "notebooks", "jobs", "benchmarks")
    kinds = {".py", ".toml", ".conf", ".yaml", ".sh", ".ipynb", ".html", ".js"}
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in kinds]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert named <= set(ALL_PAGES)


@pytest.mark.parametrize("page", MANUAL)
def test_shell_examples_fit_the_programs_that_they_call(page):
    for language, block in blocks(page):
        assert language in {"sh", "python", "toml", "csv", "json", "text"}, "an unmarked example would go unchecked"
        if language == "sh":
            subprocess.run(["bash", "-n"], input=block, text=True, check=True)
            for words in shell_commands(block):
                check_shell_command(words)


@pytest.mark.parametrize("page", MANUAL)
def test_the_commands_flags_and_paths_in_the_text_exist(page):
    def flags(command):
        return {flag for parameter in command.params for flag in [*parameter.opts, *parameter.secondary_opts]}

    every_flag = FLAGS_OF_OTHER_PROGRAMS.union(*map(flags, COMMANDS.values()))
    for span in code_spans(page):
        named = set(re.findall(r"(?<!\S)--[\w-]+", span))
        if span.startswith("--"):
            assert named <= every_flag, span
        elif span.startswith("medlex "):
            assert named <= flags(find_command(span.split()[1:])[0]) | {"--help"}, span
        elif span.startswith(("make ", "pip ", "python ")):
            check_shell_command(shlex.split(span))
        elif re.fullmatch(r"(benchmarks|conf|docker|docs|jobs|lib|tests)/[\w./-]*", span):
            assert (ROOT / span).exists(), span


@pytest.mark.parametrize("page", MANUAL)
def test_the_settings_in_the_text_exist(page):
    keys = re.findall(r"^\| `([\w.]+)` \|", "\n".join(REFERENCE["PAGES"]["config.md"]()), re.MULTILINE)
    for span in code_spans(page):
        if named := re.match(r"(input|scrape|embed|classification|audit)(\.\w+)+(?= |$)", span):
            assert named[0] in keys, span


@pytest.mark.parametrize(
    ("page", "start", "read"),
    [
        ("privacy.md", "[embed.privacy]", lambda file: load_config(file, {}).embed.privacy.keep_words),
        ("reference/rules.md", "off =", lambda file: read_house_style(file).terms),
        ("reference/rules.md", "attribute,", read_targets),
        ("reference/rules.md", "condition,", read_rates),
        ("reference/scrape.md", "start =", lambda file: load_profile(file).labels),
    ],
)
def test_an_example_file_is_read(page, start, read, tmp_path):
    [(language, text)] = [block for block in blocks(f"docs/{page}") if block[1].startswith(start)]
    (file := tmp_path / f"example.{language}").write_text(text)
    assert read(file)


def test_the_example_config_loads():
    assert load_config(ROOT / "conf/example.toml", {}).embed.formats == ("parquet",)


def test_every_public_name_is_documented():
    assert [name for name, thing in REFERENCE["public"]() if not inspect.getdoc(thing)] == []


@pytest.mark.parametrize("path", COMMANDS)
def test_a_commands_help_has_an_example_of_it(path):
    assert COMMANDS[path].epilog.startswith(f"Example: {path}")
