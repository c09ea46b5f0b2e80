"""Finding the code that a function uses, so that a stored result is made again when that code changes, and only then.

The source is read and never imported. From the starting definitions, every name is followed to its definition in the
package, through imports and type annotations. Of a class, a member counts if its name is used anywhere in the code
reached. Comments, docstrings, annotations, layout and the file that a definition lies in do not count.
"""

import ast
import hashlib
import inspect
import json
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

# These move, store or show results, and do not decide them.
PLUMBING = (
    "medlex.core.errors",
    "medlex.core.files",
    "medlex.core.fingerprints",
    "medlex.core.outputs",
    "medlex.core.progress",
    "medlex.core.used_code",
    "medlex.context",
    "medlex.runtime",
    "medlex.store",
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(eq=False)
class _Definition:
    """A top-level statement, or a member of a class. A class's `statement` holds none of its `members`."""

    module: str
    statement: ast.stmt
    members: dict[str, list["_Definition"]] = field(default_factory=dict)

    @cached_property
    def uses(self) -> "_Uses":
        return _Uses(self.statement)


class _Uses(ast.NodeTransformer):
    """What a statement refers to, and its digest. Reading a statement strips it of all that does not run."""

    def __init__(self, statement: ast.stmt) -> None:
        self.names: set[str] = set()  # dotted where an attribute is taken, as in `kmeans.nearest`
        self.attributes: set[str] = set()
        self.strings: set[str] = set()
        self.digest = _digest(ast.unparse(self.visit(statement) or ast.Pass()))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.names.add(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        parts: list[str] = []
        inner: ast.expr = node
        while isinstance(inner, ast.Attribute):
            parts.insert(0, inner.attr)
            inner = inner.value
        self.attributes.update(parts)
        if isinstance(inner, ast.Name):
            self.names.add(".".join([inner.id, *parts]))
        else:
            self.visit(inner)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str):
            self.strings.add(node.value)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Import(self, node: ast.AST) -> None:
        return None

    visit_ImportFrom = visit_Import

    def visit_arg(self, node: ast.arg) -> ast.AST:
        self._follow(node.annotation)
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._follow(node.returns)
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self._follow(node.annotation)
        plain = ast.Assign([node.target], node.value, lineno=0) if node.value else ast.Expr(node.target)
        return self.generic_visit(plain)

    def _follow(self, annotation: ast.expr | None) -> None:
        if annotation:
            self.visit(annotation)
            quoted = (node.value for node in ast.walk(annotation) if isinstance(node, ast.Constant))
            self.names.update(text for text in quoted if isinstance(text, str))


class _Module:
    def __init__(self, name: str, source: str) -> None:
        tree = ast.parse(source)
        self.imports: dict[str, set[str]] = defaultdict(set)  # two functions may each import a name of their own
        for bound, full_name in _imports(tree):
            self.imports[bound].add(full_name)
        self.definitions: dict[str, list[_Definition]] = defaultdict(list)  # under "", statements that name nothing
        for statement in tree.body:
            if not _is_declaration_only(statement):
                definition = _class(name, statement) if isinstance(statement, ast.ClassDef) else None
                definition = definition or _Definition(name, statement)
                for bound in _bound_names(statement):
                    self.definitions[bound].append(definition)


class Package:
    """The source of an import package. Modules that start with a name in `ignored` are not followed."""

    def __init__(self, folder: Traversable, ignored: tuple[str, ...] = ()) -> None:
        self._folder, self._ignored = folder, ignored
        self._modules: dict[str, _Module | None] = {}
        self._resolve = cache(self._definitions)

    def used_by(self, starts: Collection[str]) -> dict[str, list[str]]:
        """For each module that is reached, the sorted digests of its definitions and data files that are used.

        A start is the dotted name of a definition, a method or a module. A package stands for all of its modules.
        """
        reached: set[_Definition] = set()
        attributes = {start.rpartition(".")[2] for start in starts}
        data_packages: set[str] = set()
        waiting = {found for start in starts for name in self._with_submodules(start) for found in self._resolve(name)}
        while waiting:
            reached |= waiting
            names = set()
            for definition in waiting:
                uses = definition.uses
                names |= {f"{definition.module}.{name}" for name in (*uses.names, "")}
                attributes |= uses.attributes | uses.strings  # a string may be given to `getattr`
                data_packages |= {text for text in uses.strings if text.startswith(f"{self._folder.name}.")}
                data_packages |= {definition.module.rpartition(".")[0]} if "__package__" in uses.names else set()
            waiting = {found for name in names for found in self._resolve(name)}
            for definition in reached:
                waiting.update(*(found for name, found in definition.members.items() if not name or name in attributes))
            waiting -= reached
        digests = defaultdict(list)
        for definition in reached:
            digests[definition.module].append(definition.uses.digest)
        for package in data_packages:
            if self._module(package):
                digests[package] += _data_digests(self._place(package))
        return {module: sorted(found) for module, found in sorted(digests.items()) if found}

    def _definitions(self, dotted: str) -> list[_Definition]:
        """The definitions that a full name leads to. A module's name leads to all of its own."""
        name, *rest = dotted.split(".")
        if not (module := self._module(name)):
            return []
        while rest:
            part, *rest = rest
            if part in module.definitions:
                return module.definitions[part]
            if origins := module.imports.get(part, set()) - {f"{name}.{part}"}:
                return [found for origin in origins for found in self._resolve(".".join([origin, *rest]))]
            if not part or not (module := self._module(name := f"{name}.{part}")):
                return []
        return [definition for found in module.definitions.values() for definition in found]

    def _with_submodules(self, name: str) -> Iterator[str]:
        yield name
        if self._module(name) and self._place(name).is_dir():
            for inner in self._place(name).iterdir():
                if inner.name != "__init__.py":
                    yield from self._with_submodules(f"{name}.{inner.name.removesuffix('.py')}")

    def _module(self, name: str) -> _Module | None:
        if name not in self._modules:
            self._modules[name] = None
            parts = name.split(".")
            ignored = any(f"{name}.".startswith(f"{prefix}.") for prefix in self._ignored)
            if parts[0] == self._folder.name and all(map(str.isidentifier, parts)) and not ignored:
                files = (self._place(name) / "__init__.py", self._folder.joinpath("/".join(parts[1:]) + ".py"))
                if file := next((file for file in files if file.is_file()), None):
                    self._modules[name] = _Module(name, file.read_text(encoding="utf-8"))
        return self._modules[name]

    def _place(self, name: str) -> Traversable:
        return self._folder.joinpath(*name.split(".")[1:]) if "." in name else self._folder


def used_code(*starts: Any) -> dict[str, list[str]]:
    """`Package.used_by` for medlex itself. A start is a function, method, partial, class, object, module or name."""
    return _used_by(frozenset(name for start in starts for name in _dotted_names(start)))


@cache
def _used_by(starts: frozenset[str]) -> dict[str, list[str]]:
    return _medlex().used_by(starts)


@cache
def _medlex() -> Package:
    return Package(resources.files("medlex"), PLUMBING)


def _dotted_names(start: Any) -> Iterator[str]:
    if isinstance(start, str):
        yield start
    elif inspect.ismodule(start):
        yield start.__name__
    elif isinstance(start, partial):
        for part in (start.func, *start.args, *start.keywords.values()):
            yield from () if isinstance(part, str) else _dotted_names(part)
    else:
        named = start if hasattr(start, "__qualname__") else type(start)
        yield f"{named.__module__}.{named.__qualname__.partition('.<locals>')[0]}"
        if inspect.ismethod(start):
            yield from _dotted_names(start.__self__)


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each name that the module imports, at its top or within a function, and its full name."""
    statements: list[ast.AST] = [tree]
    while statements:
        node = statements.pop()
        if isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
        statements += (inner for inner in ast.iter_child_nodes(node) if not isinstance(inner, ast.expr))


def _is_declaration_only(statement: ast.stmt) -> bool:
    """An import, a docstring or an `if TYPE_CHECKING` block."""
    if isinstance(statement, ast.If):
        return ast.unparse(statement.test) == "TYPE_CHECKING"
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _Function | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return [""]


def _class(module: str, statement: ast.ClassDef) -> _Definition:
    """Members that run without being named, since Python or a library calls them, are listed under ""."""
    bases = {ast.unparse(base) for base in statement.bases}
    # A setting's value is a part of the key, so that its default need not be.
    is_settings = any(base.endswith("Settings") for base in bases)
    members = defaultdict(list)
    for member in statement.body:
        if _is_declaration_only(member):
            continue
        for name in _bound_names(member):
            if isinstance(member, _Function):
                validates = any("validator" in ast.unparse(decorator) for decorator in member.decorator_list)
                unnamed = name.startswith("__") or validates
            else:
                unnamed = not is_settings and getattr(member, "value", None) is not None
            unnamed |= bool(bases) and not is_settings
            members["" if unnamed else name].append(_Definition(module, member))
    statement.body = [ast.Pass()]
    return _Definition(module, statement, members)


def _data_digests(folder: Traversable) -> Iterator[str]:
    """Of the data files in a package and in its folders, less their comments. Subpackages have their own."""
    for file in folder.iterdir() if folder.is_dir() else ():
        if file.is_dir():
            if file.name != "__pycache__" and not (file / "__init__.py").is_file():
                yield from _data_digests(file)
        elif file.name.endswith(".toml"):
            yield _digest(file.name + json.dumps(tomllib.loads(file.read_text(encoding="utf-8"))))
        elif file.name.endswith(".txt"):
            lines = (line.partition("#")[0].strip() for line in file.read_text(encoding="utf-8").splitlines())
            yield _digest("\n".join([file.name, *filter(None, lines)]))
        elif not file.name.endswith(".py"):
            yield hashlib.sha256(file.read_bytes()).hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
