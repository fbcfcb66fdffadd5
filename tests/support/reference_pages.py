"""The manual's pages on the Python interface and the commands, generated from the docstrings and the help texts.

`make docs` writes them again.
"""

import ast
import inspect
import itertools
import re
import textwrap

import typer.main

from pqlab import cli
from pqlab.study import parameters
from support.paths import ROOT
from support.public_names import public_methods, public_objects, signature_of

FOLDER = ROOT / "docs" / "reference"
_GENERATED = "`make docs` writes this page from pqlab's source, so make any change there."

_API_OPENING = f"""# The Python interface

This page lists the functions and classes that a notebook or a script may call. They keep working in later releases.

```python
import pqlab

run = pqlab.load("data/reference/handshakes")
run.table("summary")
```

`pqlab` has what measures, loads and compares. `pqlab.study` has what
[a study of your own](../how-to/your-own-study.md)
is written with. The functions that make tables and figures are on [their own page](exhibits.md), and
[the glossary](glossary.md) explains the terms. {_GENERATED}
"""
_EXHIBITS_OPENING = f"""# Tables, figures and texts

This page lists the functions of `pqlab.report`. Each turns results into an *exhibit*: a table, a figure or a text
that a notebook shows and that a paper prints.

```python
import pqlab
from pqlab import report

run = pqlab.load("data/reference/handshakes")
report.suite_heatmap(run).save("heatmap.pdf")
```

The handshake study's exhibits are directly in `pqlab.report`, and each other study has a module of its own.
[Your own paper](../how-to/your-own-paper.md) shows how to use them. {_GENERATED}
"""
_COMMANDS_OPENING = f"""# Commands

This page lists every command of `pqlab` with its options, as `--help` prints them.

```sh
pqlab show data/reference/handshakes --table ratios
```

In a checkout, `pqlab` is `.conda/bin/pqlab`. Results go to standard output, and progress and warnings to
standard error. `pqlab sidecar` has [options of its own](sidecar.md). {_GENERATED}
"""


def pages():
    """Give each page's text, by its file's name."""
    objects = list(public_objects())
    of_report = [(name, public) for name, public in objects if name.startswith("pqlab.report.")]
    others = [(name, public) for name, public in objects if not name.startswith("pqlab.report.")]
    return {
        "api.md": _API_OPENING + _describe_all(others),
        "exhibits.md": _EXHIBITS_OPENING + _describe_all(of_report),
        "commands.md": _COMMANDS_OPENING + _describe_command("pqlab", typer.main.get_command(cli.app)),
    }


def _describe_all(objects):
    parts = []
    current_package = None
    for full_name, public in objects:
        package, _, name = full_name.rpartition(".")
        if package != current_package:
            parts.append(f"## `{package}`")
            current_package = package
        if inspect.isfunction(public) or inspect.isclass(public):
            parts += _describe(name, public, "###")
        else:
            parts.append(f"### `{name}`\n\n{_docstring_of_type(name)}")
        if inspect.isclass(public):
            for method_name, method in public_methods(public):
                if getattr(method, "__module__", "") and method.__module__.startswith("pqlab"):
                    parts += _describe(f"{name}.{method_name}", method, "####")
    return "".join(f"\n{part}\n" for part in parts)


def _describe(name, public, heading):
    parts = [f"{heading} `{name}`"]
    if not (inspect.isclass(public) and issubclass(public, BaseException)):
        signature = re.sub(r"\(self(, )?", "(", str(signature_of(public)))
        parts.append(f"```text\n{textwrap.fill(name + signature, 110, subsequent_indent='    ')}\n```")
    parts.append(_as_markdown(inspect.getdoc(public)))
    return parts


def _docstring_of_type(name):
    """Read the text that follows a type's assignment in the source, which Python does not keep."""
    statements = ast.parse(inspect.getsource(parameters)).body
    for assignment, following in itertools.pairwise(statements):
        if isinstance(assignment, ast.Assign) and ast.unparse(assignment.targets) == name:
            return following.value.value
    raise LookupError(f"{name} is neither a function, a class nor a type of parameter")


def _as_markdown(docstring):
    """Turn a docstring's `Args` into a list, and its `Returns` or the like into a paragraph."""
    description, *sections = re.split(r"(?m)^(Args|Returns|Yields|Raises|Attributes):\n", docstring)
    parts = [description.strip()]
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        text = textwrap.dedent(indented).strip()
        if title in ("Args", "Attributes"):
            items = re.sub(r"(?m)^ +", "  ", text)
            parts.append(re.sub(r"(?m)^(\*{0,2}\w+):", r"- `\1`:", items))
        else:
            parts.append(f"**{title}:** {text}")
    return "\n\n".join(parts)


def _describe_command(name, command):
    if hasattr(command, "commands"):
        return "".join(_describe_command(f"{name} {word}", it) for word, it in command.commands.items())
    lines = ["", f"## `{name}`", "", inspect.cleandoc(command.help)]
    if command.params:
        lines += ["", "| Argument or option | Meaning | Default |", "|---|---|---|"]
    for parameter in command.params:
        is_option = parameter.opts[0].startswith("-")
        spelling = " / ".join(parameter.opts + parameter.secondary_opts)
        if not is_option:
            spelling = parameter.metavar or spelling.upper()
        meaning = (parameter.help or "").replace("|", r"\|")
        lines.append(f"| `{spelling}` | {meaning} | {_default_of(parameter)} |")
    return "\n".join(lines) + "\n"


def _default_of(parameter):
    if parameter.required:
        return "required"
    return "" if parameter.default in (None, False, "", [], ()) else f"`{parameter.default}`"


if __name__ == "__main__":
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text)
