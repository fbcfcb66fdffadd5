"""`make notebooks`: run the analysis notebooks in place, so that nbval guards their new outputs.

With arguments, only those whose names hold one of them.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import pqlab
from pqlab import report

ROOT = Path(__file__).resolve().parent.parent
WITHOUT_OUTPUTS = ("measure", "explore", "testbed", "your")


def store(notebook: nbformat.NotebookNode, file: Path, *, pictures: bool = True) -> None:
    print(f"pqlab: running {file.relative_to(ROOT)}")
    NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": file.parent}}).execute()
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if not pictures:
            output.get("data", {}).pop("image/png", None)
    nbformat.write(notebook, file)


for path in sorted(ROOT.glob("notebooks/*.ipynb")):
    is_wanted = any(word in path.name for word in sys.argv[1:] or [""])
    if is_wanted and not any(word in path.name for word in WITHOUT_OUTPUTS):
        store(nbformat.read(path, 4), path)
if sys.argv[1:]:
    sys.exit()

heatmap = report.suite_heatmap(pqlab.load(ROOT / "data/reference/handshakes"))
(ROOT / "docs/latency.png").write_bytes(heatmap.render("png", dpi=120))  # The README's figure.

# The reference run has no sensor, so the energy notebook is also guarded on a run with stand-in ones.
energy = (
    (ROOT / "notebooks/12-energy.ipynb").read_text().replace("../data/reference/handshakes", "stand-in-pis")
)
store(nbformat.reads(energy, 4), ROOT / "tests/data/12-energy.ipynb", pictures=False)

# No reference run is of a user's study, so the default notebook is guarded on the tests' run of the example.
default = (
    (ROOT / "notebooks/71-analyse-your-study.ipynb").read_text().replace("../data/runs/ssh", "own-study")
)
store(nbformat.reads(default, 4), ROOT / "tests/data/71-analyse-your-study.ipynb", pictures=False)
