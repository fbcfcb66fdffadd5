"""A hash of the code with which a project's study measures, so that a changed measurement cannot resume."""

import ast
import hashlib
import inspect
from collections import defaultdict
from pathlib import Path

from pqlab import project_code

_LABELS = {"title", "caveat"}
_ANY_NAME = "*"  # As in `from helper import *`.


def code_sha256(study: type) -> str | None:
    """Hash the study's class, and every statement of the project's that it uses, directly or not.

    Claims, tables, exhibits, comments and labels are left out, so they may change in mid-run. The result is
    `None` for a built-in study, whose measuring code is the agent's.
    """
    if not _is_project_code(study):
        return None
    statements = []
    for file in _source_files(study):
        statements += _statements(file)
    # Names are matched without regard to their file, which may include too much but never too little.
    positions_by_name = defaultdict(list)
    for position, statement in enumerate(statements):
        for name in _names_defined_by(statement):
            positions_by_name[name].append(position)

    used: dict[int, str] = {}
    needed_names = {study.__name__, _ANY_NAME}
    while needed_names:
        positions = set()
        for name in needed_names:
            positions.update(positions_by_name.pop(name, []))
        needed_names = set()
        for position in sorted(positions.difference(used)):
            used[position] = ast.unparse(statements[position])
            needed_names |= _names_in(statements[position])
    return hashlib.sha256("\n".join(used.values()).encode()).hexdigest()


def _source_files(study: type) -> list[Path]:
    """The files of the study and of its base classes, and the project's helper files."""
    folder = project_code.folder()
    assert folder is not None
    files = {Path(inspect.getfile(base)) for base in study.__mro__ if _is_project_code(base)}
    own_folder = study.__module__.split(".")[1]
    for pattern in (f"{own_folder}/**/*.py", "_*.py", "_*/**/*.py"):
        files.update(folder.glob(pattern))
    return sorted(filter(Path.is_file, files))


def _statements(file: Path) -> list[ast.stmt]:
    """A file's top-level statements, without docstrings and labels. Each imported name is one statement."""
    statements: list[ast.stmt] = []
    for statement in ast.parse(file.read_bytes(), file).body:
        if isinstance(statement, ast.Import):
            statements += [ast.Import([alias]) for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            statements += [
                ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names
            ]
        elif not _is_only_words(statement):
            if isinstance(statement, ast.ClassDef):
                statement.body = [inner for inner in statement.body if not _is_only_words(inner)]
            statements.append(statement)
    return statements


def _is_only_words(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return _names_in(statement.targets[0]) <= _LABELS
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _names_defined_by(statement: ast.stmt) -> set[str]:
    """List the names that a statement may define or change."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        (alias,) = statement.names
        return {alias.asname or alias.name.partition(".")[0]}
    if isinstance(statement, ast.Assign):
        return set().union(*map(_names_in, statement.targets))
    # Anything else, such as `OPTIONS.append(...)` or an `if`, may change whatever it mentions.
    return _names_in(statement)


def _names_in(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):  # Such as a function of a helper module.
            names.add(node.attr)
        elif isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
    return names


def _is_project_code(definition: type) -> bool:
    return definition.__module__.startswith(f"{project_code.PACKAGE}.")
