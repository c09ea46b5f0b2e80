from functools import partial
from pathlib import Path

import pytest

from medlex.audit.wording.settings import WordingSettings
from medlex.core.fingerprints import code_fingerprint, user_changes
from medlex.core.used_code import Package, used_code
from medlex.core.wordlists import ListEdit, load_list

FILES = {
    "__init__.py": "",
    "stage.py": '''
"""A stage."""
from typing import TYPE_CHECKING
from toy import maths
from toy.parts import scale
from toy.store import save
if TYPE_CHECKING:
    from toy.parts.model import Model

def build(model: "Model", stage_id: int):
    """Builds it."""
    from toy.slow import train
    save(train(model.inner.size + scale(maths.double(stage_id))), "toy.parts")

def other():
    from toy.maths import unused as train
    return 1001
''',
    "maths.py": "LIMIT = 1002\ndef double(x):\n    return min(2 * x, LIMIT)  # bounded\ndef halve(x):\n    return 1003",
    "slow.py": "TABLE = {}\nTABLE.update(a=1004)\ndef train(x):\n    return TABLE[x]",
    "store.py": "def save(*rows):\n    return 1005",
    "formats.py": "def read():\n    return 1006",
    "parts/__init__.py": "from toy.parts.model import scale",
    "parts/lists/words.txt": "# a remark\nword1007\n",
    "parts/model.py": """
def scale(x):
    return x * 1008

class Inner:
    def __init__(self):
        self.start = 1009
    @property
    def size(self):
        return 1010
    def describe(self):
        return 1011

class Layer(torch.Module):
    def forward(self):
        return 1012

class Model:
    inner: Inner | Layer
""",
}


def digests(folder, old="", new=""):
    for name, text in FILES.items():
        (folder / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "toy" / name).write_text(text.replace(old, new))
    return Package(folder / "toy", ("toy.store",)).used_by(["toy.stage.build"])


@pytest.mark.parametrize("old", ["1002", "1004", "1007", "1008", "1009", "1010", "1012"])
def test_a_change_to_what_is_used_counts(tmp_path, old):
    assert digests(tmp_path, old, "7") != digests(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((number, "7") for number in ("1001", "1003", "1005", "1006", "1011")),
        ("Builds it.", "Makes it."),
        ("# bounded", ""),
        ("a remark", "another"),
        ("stage_id: int", "stage_id: float"),
        ("2 * x, LIMIT", "2*x,\n LIMIT,"),
    ],
)
def test_unused_code_prose_and_layout_do_not_count(tmp_path, old, new):
    assert any(old in text for text in FILES.values())
    assert digests(tmp_path, old, new) == digests(tmp_path)


def test_a_start_may_be_a_partial_or_a_name():
    assert code_fingerprint(partial(load_list, "medlex.text")) == code_fingerprint("medlex.core.wordlists.load_list")
    assert "medlex.core.wordlists" in used_code(WordingSettings().load_lists)


def test_a_users_list_counts_by_its_content_and_not_its_path(tmp_path):
    def changes(name, words):
        (tmp_path / name).write_text(words)
        return user_changes(WordingSettings(stop_words=ListEdit(extend=Path(tmp_path / name))))

    assert changes("a.txt", "rash") == changes("b.txt", "rash") != changes("b.txt", "fever")
    assert user_changes(WordingSettings()) == {}
