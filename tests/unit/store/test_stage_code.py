"""Each stage declares all the code that it uses, and a change to declared code changes the stage's key."""

import ast
import importlib
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest

import medlex
from medlex.audit.wording.settings import WordingSettings
from medlex.core import declared_code
from medlex.core.declared_code import Code, declared_files
from medlex.core.fingerprints import user_changes
from medlex.core.wordlists import ListEdit

LIB = Path(medlex.__file__).parents[1]
FILES = {
    ".".join(file.relative_to(LIB).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (LIB / "medlex").rglob("*.py")
}
# These move, store or show results, and do not decide them.
PLUMBING = ("medlex.context", "medlex.runtime", "medlex.store", "medlex.pages")
PLUMBING_LIBRARIES = {"_typeshed", "huggingface_hub", "llvmlite", "psutil", "pydantic", "pyspark", "threadpoolctl"}
# A stage has what these give among its inputs: the values of its settings, and the fingerprint of its corpus or bank.
GIVE_INPUTS = ("medlex.config", "medlex.audit.settings", "medlex.embed.settings", "medlex.inputs.ingest")


@cache
def imports(module):
    """Return what a module imports, also within functions, and the packages that it names to load their data."""
    source, names, data = FILES[module].read_text("utf-8"), set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in FILES else node.module for name in inner}
        elif isinstance(node, ast.Constant) and node.value in FILES and node.value != "medlex":
            data.add(node.value)
        elif isinstance(node, ast.Name) and node.id == "__package__":
            data.add(".".join(FILES[module].parent.relative_to(LIB).parts))
    if "iter_modules(" in source:
        names |= {name for name in FILES if name.rpartition(".")[0] in names}
    return names, data


def undeclared(code):
    """Return the files and libraries that the singly named modules reach and that the declaration leaves out."""
    waiting = [name for name in code.modules if name in FILES and FILES[name].name != "__init__.py"]
    reached, used, libraries = set(waiting), set(), set()
    while waiting:
        module = waiting.pop()
        names, data = imports(module)
        used.add(FILES[module].relative_to(LIB).as_posix())
        used |= {path for name in data for path in declared_files(f"{name}.*") if not path.endswith(".py")}
        for name in names - reached:
            if not name.startswith("medlex"):
                libraries.add(name.partition(".")[0])
            elif not name.startswith(PLUMBING + GIVE_INPUTS) and not name.endswith(".summary"):  # which holds types
                reached.add(name)
                waiting.append(name)
    declared = {path for name in code.modules for path in declared_files(name)}
    libraries -= PLUMBING_LIBRARIES | sys.stdlib_module_names
    return sorted(used - declared) + sorted(one for one in libraries if not distributions(one) & set(code.libraries))


def distributions(library):
    return {name.lower().replace("_", "-") for name in installed().get(library, [library])}


installed = cache(metadata.packages_distributions)
STAGES = sorted(
    name
    for name, file in FILES.items()
    if any(sign in file.read_text("utf-8") for sign in (".stage(", ".lasting_stage(", "CODE.key("))
    and name != "medlex.audit.audit_run"  # which passes its callers' code on
)


@pytest.mark.parametrize("module", STAGES)
def test_a_stage_declares_all_that_it_uses(module):
    values = vars(importlib.import_module(module)).values()
    own = [code for code in values if isinstance(code, Code) and module in code.modules]
    assert own, "A module that keys a result must name itself in its Code."
    for code in own:
        assert code.key(), "Every declared name must exist."
        assert not undeclared(code), f"Add to the Code in {module}: {' '.join(undeclared(code))}"


def test_a_declaration_that_misses_a_module_a_word_list_or_a_library_is_caught():
    assert len(STAGES) > 10
    missing = undeclared(Code("medlex.audit.clusters.step"))
    assert {"medlex/audit/bank.py", "medlex/text/lists/stop_words.txt", "sklearn"} <= set(missing)


@pytest.mark.parametrize(
    ("declared", "changed", "counts"),
    [
        ("toy.stage", "stage.py", True),
        ("toy.stage", "other.py", False),
        ("toy", "inner/lists/words.txt", True),
        ("toy", "__pycache__/stage.pyc", False),
        ("toy.*", "lists/words.txt", True),
        ("toy.*", "inner/__init__.py", False),
    ],
)
def test_the_key_follows_the_declared_files_and_no_others(tmp_path, monkeypatch, declared, changed, counts):
    def key_with(name, text):
        (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / name).write_text(text)
        declared_code._digest.cache_clear()
        return Code(declared).key("settings")

    (tmp_path / "toy").mkdir()
    for name in ("__init__.py", "stage.py"):
        (tmp_path / "toy" / name).touch()
    monkeypatch.syspath_prepend(tmp_path)
    try:
        key_with("inner/__init__.py", "")
        assert (key_with(changed, "one = 1") != key_with(changed, "one = 2")) == counts
    finally:
        sys.modules.pop("toy", None)


def test_the_key_follows_the_settings_and_the_versions_of_the_libraries(monkeypatch):
    code = Code(libraries=["lxml"])
    before = code.key(1)
    assert code.key(1) == before != code.key(2)
    monkeypatch.setattr(declared_code, "_version", lambda name: "0" if name == "lxml" else metadata.version(name))
    assert code.key(1) != before


def test_a_users_list_counts_by_its_content_and_not_its_path(tmp_path):
    def changes(name, words):
        (tmp_path / name).write_text(words)
        return user_changes(WordingSettings(stop_words=ListEdit(extend=Path(tmp_path / name))))

    assert changes("a.txt", "rash") == changes("b.txt", "rash") != changes("b.txt", "fever")
    assert user_changes(WordingSettings()) == {}
