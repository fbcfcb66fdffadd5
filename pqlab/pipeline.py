"""`pqlab paper`: runs the notebooks in order with papermill, then sets the paper."""

import asyncio
import logging
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from pqlab import campaign
from pqlab.errors import PqlabError, say
from pqlab.paper_request import Measuring, Request
from pqlab.registry import entries
from pqlab.report import paper
from pqlab.resources import locate
from pqlab.results import catalogue
from pqlab.store import reader

Step = tuple[str, dict[str, Any]]
"""A notebook and its parameters."""

_START, _TESTBED, _FIVE_G, _CLAIMS = "00-start", "05-five-g-testbed", "13-five-g", "80-claims"


def build_paper(out: Path, request: Request) -> Path:
    """Measure first, unless the request names stored runs."""
    planned = {name: _plan(measuring) for name, measuring in request.measuring.items()}
    runs = {name: Path(steps[-1][1]["out"]) for name, steps in planned.items()}
    if request.source:
        newest = catalogue.newest_runs(request.source)
        if not (runs := {name: run for name, run in newest.items() if name in (request.named or newest)}):
            raise PqlabError(
                f"{request.source} holds no run of {' or '.join(sorted(request.named))}. Measure one with `make paper`."
            )
    runs = {name: run.resolve() for name, run in runs.items()}

    with paper.replacing(out) as staging:
        for notebook, parameters in [(_START, {}), *(step for steps in planned.values() for step in steps)]:
            _execute(notebook, parameters, staging, "Repeat the command; finished trials are kept.")
        stored = os.path.relpath(os.path.commonpath(list(runs.values())))
        without_measuring = f"`make paper FROM={shlex.quote(stored)}` goes on without measuring again."
        for notebook, parameters in _analyses(runs):
            _execute(
                notebook, parameters | {"paper_folder": str(staging.resolve())}, staging, without_measuring
            )
        gaps = {name: catalogue.load_run(run).integrity_warnings() for name, run in runs.items()}
        paper.write_contents(staging, measured=gaps, obstacles=request.obstacles)
        paper.typeset(staging)
    return out / "paper.pdf"


def _plan(measuring: Measuring) -> list[Step]:
    """The notebooks that measure a study, the main run last. They run in another folder, so paths are absolute."""
    study, hosts, place = measuring.study, measuring.hosts, measuring.place
    notebook = entries()[study.name].measuring
    common = {
        "testbed": place,
        "profile": study.profile,
        **{key: study.requested[key] for key in study.chosen},
    }
    folder = campaign.choose_folder(study, hosts)
    main = (notebook, common | {"out": str(folder.absolute())})
    if hosts.spec.path != "5g" or _FIVE_G not in entries()[study.name].analysing:
        return [main]
    # The network comes up first, so that a fault in it shows before the LAN's share of the time is spent.
    steps: list[Step] = [(_TESTBED, {"testbed": place})]
    if hosts.spec.five_g.compare_with_lan and not (reader.is_run(folder) and _lan_counterpart(folder)):
        lan_folder = campaign.choose_folder(study, hosts.over("lan"))
        steps.append((notebook, common | {"path": "lan", "out": str(lan_folder.absolute())}))
    return [*steps, main]


def _analyses(runs: Mapping[str, Path]) -> Iterator[Step]:
    for name, run in runs.items():
        say(f"analysing {os.path.relpath(run)}")
        for notebook in entries()[name].analysing:
            lan = _lan_counterpart(run) if notebook == _FIVE_G else None
            yield notebook, {"run_folder": str(run)} | ({"lan_folder": str(lan)} if lan else {})
    yield _CLAIMS, {"run_folder": list(map(str, runs.values()))}


def _lan_counterpart(run: Path) -> Path | None:
    manifest, _ = reader.read_manifest(run)
    return catalogue.lan_counterpart(manifest, run.parent)


class _OwnKernel(AsyncKernelManager):
    """This very Python, whatever kernels the user has installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])


def _execute(name: str, parameters: dict[str, Any], out: Path, how_to_go_on: str) -> None:
    say(f"running notebooks/{name}.ipynb")
    executed = out.resolve() / "notebooks" / f"{name}{'-lan' if parameters.get('path') else ''}.ipynb"
    executed.parent.mkdir(exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    os.environ[campaign.PLAIN_PROGRESS] = "terminal" if sys.stderr.isatty() else "log"
    with tempfile.TemporaryDirectory(prefix="pqlab-kernel-") as sockets:
        # Unix sockets, so that a build from stored runs opens no network connection at all.
        kernel = {"transport": "ipc", "ip": f"{sockets}/k", "connection_file": f"{sockets}/kernel.json"}
        try:
            papermill.execute_notebook(
                nbformat.read(locate("notebooks") / f"{name}.ipynb", as_version=4),  # type: ignore[no-untyped-call]
                str(executed).replace("{", "{{").replace("}", "}}"),  # papermill formats this path.
                parameters,
                cwd=locate("notebooks"),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
                kernel_manager_class=_OwnKernel,
                shutdown_kernel="immediate",
                config=Config(KernelManager=kernel),
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in ("PqlabError", "HostError"):
                raise PqlabError(error.evalue) from None
            raise PqlabError(
                f"{name}.ipynb failed with {error.ename}: {error.evalue}. See {executed}. {how_to_go_on}"
            ) from None
        except (DeadKernelError, asyncio.CancelledError, KeyboardInterrupt):
            raise PqlabError(f"{name}.ipynb was stopped. {how_to_go_on}") from None
