"""This renders a template, with its scripts, into one self-contained page.

Each file in a `scripts` folder is an ES module. An import map gives it to the page as a `data:` URL, so the page stays
one offline file and nothing is bundled. `pages/scripts/dom.js` is imported as "medlex/dom", and
`audit/report/scripts/search.js` as "medlex/audit/search".
"""

import json
import math
import os
from base64 import b64encode
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from medlex.core.cache import cache_folder
from medlex.core.declared_code import Code
from medlex.core.files import replacing
from medlex.pages import numbers

_DATA_URL = "data:text/javascript;base64,"
_TEMPLATES = ("pages/templates", "audit/report/templates", "embed/report/templates")


def modules(job: str, entry: str) -> Markup:
    """Return the script elements that hold the shared modules and a job's own, and run its module `entry`."""
    imports = _urls("medlex.pages", "medlex") | _urls(f"medlex.{job}.report", f"medlex/{job}")
    return Markup(
        f'<script type="importmap">{json.dumps({"imports": imports})}</script>\n'
        f'<script type="module">import "medlex/{job}/{entry}";</script>'
    )


def _urls(package: str, prefix: str) -> dict[str, str]:
    files = sorted((resources.files(package) / "scripts").iterdir(), key=lambda file: file.name)
    return {
        f"{prefix}/{file.name.removesuffix('.js')}": _DATA_URL + b64encode(file.read_bytes()).decode()
        for file in files
        if file.name.endswith(".js")
    }


def write_page(path: Path, template: str, **values: Any) -> Path:
    with replacing(path) as draft:
        _template(template).stream(**values).dump(str(draft), encoding="utf-8")
    return path


def fragment(template: str, **values: Any) -> Markup:
    """Render a template as a section for a page to include."""
    return Markup(_template(template).render(**values))


def _template(name: str) -> Template:
    return _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("medlex", folder) for folder in _TEMPLATES]),
        bytecode_cache=_compiled_templates(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(n="{:,}".format, percent=_percent_of, figure=figure)
    environment.globals.update(modules=modules)
    return environment


def _compiled_templates() -> FileSystemBytecodeCache | None:
    """Return a cache in medlex's own folder, if that is writable. Jinja itself notices only a change of a template."""
    folder = cache_folder() / f"templates-{Code(__name__, libraries=['jinja2']).key()[:12]}"
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # It holds code, so it is never shared.
    return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None


def _percent_of(part: float | None, whole: float = 1) -> str:
    return numbers.percent(part / whole if whole and part is not None else None)


def figure(value: float | None, digits: int = 2) -> str:
    """Format a number to so many significant digits, with no exponent unless it is tiny."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:#.{digits}g}".rstrip(".")
