"""Every relative link of the manual, the README and the notebooks leads somewhere, in a checkout and a new project."""

import re
from urllib.parse import unquote

import nbformat
import pytest
from support.paths import ROOT

from pqlab.workflows.scaffold import lay_out

pytestmark = pytest.mark.fast

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")


def markdown_of(page):
    if page.suffix == ".md":
        return page.read_text()
    return "\n".join(cell.source for cell in nbformat.read(page, 4).cells if cell.cell_type == "markdown")


def broken_links(root):
    broken = []
    for page in [*root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("notebooks/*.ipynb")]:
        for link in _RELATIVE_LINK.findall(_CODE.sub("", markdown_of(page))):
            path, _, anchor = unquote(link).partition("#")
            target = (page.parent / path).resolve() if path else page
            if not (target.exists() and target.is_relative_to(root)):
                broken.append(f"{page.name}: there is no {path}")
            # JupyterLab and GitHub spell a heading's own anchor differently, so a link needs one that is written out.
            elif anchor and f'<a id="{anchor}"></a>\n#' not in markdown_of(target):
                broken.append(f'{page.name}: put <a id="{anchor}"></a> above that heading of {target.name}')
    return broken


def test_the_links_of_a_checkout_resolve():
    assert broken_links(ROOT) == []


def test_the_links_of_a_new_project_resolve(tmp_path):
    project = tmp_path / "project"
    lay_out(project)
    assert broken_links(project) == []

    with (project / "docs/how-to/importing.md").open("a") as page:
        page.write(
            "[a table](../../data/published/hoque2026_handshakes.csv) and [a section](install.md#nowhere)"
        )
    assert len(broken_links(project)) == 2
