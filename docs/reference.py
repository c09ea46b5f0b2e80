"""Write tables.md and config.md from the code. `make docs` runs this, and a test checks that they are current."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medlex.core.config import Settings
from medlex.core.wordlists import ListEdit
from medlex.pipelines.config import load_config
from medlex.storage.tables import FORMAT_VERSION, declared

_NOTE = "Generated from the code by `make docs`."


def tables_page() -> Iterator[str]:
    yield f"# Tables\n\nThe Delta tables of format {FORMAT_VERSION}. Key columns are in bold. {_NOTE}"
    for table in declared():
        yield f"\n## {table.name}\n\n{table.description}\n\n| Column | Type | Meaning |\n|---|---|---|"
        for column in table.columns:
            name = f"**{column.name}**" if column.name in table.key else column.name
            yield f"| {name} | `{str(column.type).replace('item: ', '')}` | {column.description} |"


def config_page() -> Iterator[str]:
    yield f"""# Config

Settings come from the preset, then from `--config FILE.toml`, then from flags. An unknown key is an error. A path in
the file starts at the file's folder. [conf/example.toml](../conf/example.toml) is a start. {_NOTE}

A *word list* is a table with any of `add = [...]`, `remove = [...]`, `extend = "FILE"` and `replace = "FILE"`.
[vectors.md](vectors.md) explains `embed.recipe`, and [wording.md](wording.md) explains `audit.wording`.

| Key | `recommended` | `paper`, if different | Meaning |
|---|---|---|---|"""
    yield from _keys("", *(load_config(None, {"preset": preset}) for preset in ("recommended", "paper")))


def _keys(prefix: str, recommended: Any, paper: Any) -> Iterator[str]:
    for name, field in type(recommended).model_fields.items():
        ours, theirs = getattr(recommended, name), getattr(paper, name)
        if isinstance(ours, ListEdit):
            yield f"| `{prefix}{name}` | | | A word list. |"
        elif isinstance(ours, Settings):
            yield from _keys(f"{prefix}{name}.", ours, theirs)
        else:
            values = [
                "" if ours is None else f"`{json.dumps(ours)}`",
                "" if theirs == ours else f"`{json.dumps(theirs)}`",
            ]
            yield f"| `{prefix}{name}` | {' | '.join(values)} | {field.description or ''} |"


PAGES = {"tables.md": tables_page, "config.md": config_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (Path(__file__).parent / file).write_text("\n".join(page()) + "\n", encoding="utf-8")
