"""Where the files that ship with pqlab are, and where the user's project is."""

from pathlib import Path
from typing import Literal

from pqlab.errors import PqlabError

Resource = Literal[
    "agent", "agent-source", "notebooks", "paper", "published", "reference", "docs", "template"
]

FOLDERS: dict[Resource, str] = {
    "agent": "bin",
    "agent-source": "agent",
    "notebooks": "notebooks",
    "paper": "paper",
    "published": "data/published",
    "reference": "data/reference",
    "docs": "docs",
    "template": "template",
}

_PACKAGE = Path(__file__).resolve().parent


def locate(resource: Resource) -> Path:
    """Find a resource's folder. In a project, the notebooks and the paper are the project's own."""
    project = project_folder()
    if project and resource in ("notebooks", "paper"):
        return project / FOLDERS[resource]
    return shipped(resource)


def project_folder() -> Path | None:
    """Find the checkout or `pqlab new` folder that this command or notebook runs in, if it runs in one."""
    folder = Path.cwd()
    if folder.name == "notebooks":
        folder = folder.parent
    # An installed pqlab runs its notebooks inside its own package, whose `studies/` are the built-in ones.
    if folder == _PACKAGE:
        return None
    # A run may come from anyone, so it is no project whatever else it holds.
    if (folder / "manifest.json").exists() or (folder / "manifest.copy.json").exists():
        return None
    has_notebooks = (folder / "notebooks/00-start.ipynb").is_file()
    has_paper = (folder / "paper/paper.typ").is_file()
    return folder if has_notebooks and has_paper else None


def shipped(resource: Resource) -> Path:
    """Find pqlab's own copy: inside the package, as in a wheel, or beside it, as in a checkout."""
    inside = _PACKAGE / FOLDERS[resource]
    beside = _PACKAGE.parent / FOLDERS[resource]
    if inside.is_dir() or resource == "agent":  # The agent's folder is made by its first build.
        return inside
    if beside.is_dir():
        return beside
    raise PqlabError(f"pqlab's folder '{FOLDERS[resource]}' is missing. Restore it from the repository.")
