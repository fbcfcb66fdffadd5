"""`make notebooks`: run the analysis notebooks in place, so that nbval guards their new outputs.

With arguments, only those whose names hold one of them, and their copies in tests/data.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import pqlab
from pqlab import report
from pqlab.report import network

ROOT = Path(__file__).resolve().parent.parent
WITHOUT_OUTPUTS = ("measure", "explore", "testbed", "your")


@dataclass(frozen=True)
class Copy:
    """A notebook that is also guarded on one of the tests' runs."""

    name: str
    default_run: str
    run_under_test: str


COPIES = (
    # The reference run has no sensor.
    Copy("12-energy.ipynb", "../data/reference/handshakes", "stand-in-pis"),
    # No reference run is of a user's study.
    Copy("71-analyse-your-study.ipynb", "../data/runs/ssh", "own-study"),
    Copy("72-your-exhibits.ipynb", "../data/runs/ssh", "own-study"),
)


def store(notebook: nbformat.NotebookNode, file: Path, *, pictures: bool = True) -> None:
    print(f"pqlab: running {file.relative_to(ROOT)}")
    NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": file.parent}}).execute()
    if not pictures:
        for cell in notebook.cells:
            for output in cell.get("outputs", ()):
                output.get("data", {}).pop("image/png", None)
    nbformat.write(notebook, file)


def main(words: list[str]) -> None:
    def is_wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        if is_wanted(path.name) and not any(word in path.name for word in WITHOUT_OUTPUTS):
            store(nbformat.read(path, 4), path)
    for copy in COPIES:
        if is_wanted(copy.name):
            source = (ROOT / "notebooks" / copy.name).read_text()
            notebook = nbformat.reads(source.replace(copy.default_run, copy.run_under_test), 4)
            store(notebook, ROOT / "tests/data" / copy.name, pictures=False)
    if not words:
        ratios = report.ratios_figure(pqlab.load(ROOT / "data/reference/handshakes-5g"), width=5)
        (ROOT / "docs/latency.png").write_bytes(ratios.render("png", dpi=130))  # The README's figure.
        remedies = network.remedies_figure(pqlab.load(ROOT / "data/reference/network-connections"))
        (ROOT / "docs/reference/remedies.png").write_bytes(remedies.render("png", dpi=130))


main(sys.argv[1:])
