"""Refusing results other than the measured run that a notebook was written for."""

from collections.abc import Iterable

from pqlab import discovery, resources
from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.run import Run
from pqlab.typed_input import as_list


def require_measured(results: Results, study: str | Iterable[str]) -> None:
    """Refuse `results` unless pqlab measured them in `study`, or in one of several studies."""
    typed_names = as_list(study)
    # A project's run opens without its study's code, so its own name need not be a known one.
    if isinstance(results, Run) and results.study in typed_names:
        return
    wanted = [discovery.find_name(name) for name in typed_names]
    if isinstance(results, Run) and results.study in wanted:
        return
    if not wanted:
        raise PqlabError('`study` is empty. Name a study, such as "handshakes", or leave it out.')

    needed = f"a measured {' or '.join(wanted)} run is needed"
    if isinstance(results, Run):
        notebook = _analysis_notebook(results.study)
        raise PqlabError(
            f"{needed}, and {results.folder} is a {results.study} run. Analyse it with the notebook {notebook}."
        )
    kind = "imported" if isinstance(results, Imported) else "a published set"
    raise PqlabError(
        f"{needed}, and {results.name} is {kind}, not measured by pqlab. Open it in the notebook "
        "90-explore, or set it beside a run with `pqlab.compare`."
    )


def _analysis_notebook(study: str) -> str:
    if study not in discovery.built_in_names():
        return "71-analyse-your-study"
    notebooks = resources.shipped("notebooks").glob(f"[0-9][0-9]-analyse-{study}.ipynb")
    return min((notebook.stem for notebook in notebooks), default="90-explore")
