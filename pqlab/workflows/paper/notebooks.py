"""Finding a study's notebooks, and running one with papermill."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from pqlab.errors import HostError, NoTrialYetError, PqlabError, say
from pqlab.progress_bars import PLAIN_PROGRESS
from pqlab.project_code import ProjectCodeError
from pqlab.resources import locate, shipped
from pqlab.temporary import sweep, temporary_folder

# By name, since an exception leaves a notebook's kernel as text.
_OWN_ERRORS = {error.__name__: error for error in (PqlabError, HostError, NoTrialYetError, ProjectCodeError)}


class Stopped(PqlabError):
    """A notebook was interrupted, or its kernel was killed."""


@dataclass(frozen=True)
class Step:
    """A notebook to run, and its parameters."""

    notebook: str
    parameters: dict[str, Any] = field(default_factory=dict)
    suffix: str = ""
    """Tells the executed copy apart, for a notebook that runs more than once."""
    environment: dict[str, str] = field(default_factory=dict)
    """Further variables for its kernel."""


class _OwnKernel(AsyncKernelManager):
    """This very Python, whatever kernels the user has installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])


def find_notebooks(verb: str, study: str) -> list[str]:
    """List the notebooks named like `10-VERB-STUDY.ipynb`: the project's, or else pqlab's."""
    for folder in (locate("notebooks"), shipped("notebooks")):
        names = sorted(file.stem for file in folder.glob("[0-9]*.ipynb"))
        matching = [name for name in names if name.partition("-")[2] == f"{verb}-{study}"]
        if matching:
            return matching
    return []


def execute(step: Step, out: Path, how_to_go_on: str) -> None:
    """Run a notebook, and keep the executed copy in `out/notebooks`. An error's message ends in `how_to_go_on`."""
    name = f"{step.notebook}.ipynb"
    say(f"running notebooks/{name}")
    source = locate("notebooks") / name
    if not source.exists():  # A project from an earlier release lacks the notebooks that were added since.
        source = shipped("notebooks") / name
    executed = out.resolve() / "notebooks" / f"{step.notebook}{step.suffix}.ipynb"
    executed.parent.mkdir(exist_ok=True)
    _silence_logs()
    variables = {PLAIN_PROGRESS: "terminal" if sys.stderr.isatty() else "log", **step.environment}
    with temporary_folder("kernel") as sockets, _environment_with(variables):
        # Unix sockets, so that a build from stored runs opens no network connection at all.
        kernel = {"transport": "ipc", "ip": f"{sockets}/k", "connection_file": f"{sockets}/kernel.json"}
        try:
            papermill.execute_notebook(
                nbformat.read(source, as_version=4),  # type: ignore[no-untyped-call]
                str(executed).replace("{", "{{").replace("}", "}}"),  # papermill formats this path.
                step.parameters,
                cwd=locate("notebooks"),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
                kernel_manager_class=_OwnKernel,
                shutdown_kernel="immediate",
                config=Config(KernelManager=kernel),
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in _OWN_ERRORS:
                raise _OWN_ERRORS[error.ename](error.evalue) from None
            raise PqlabError(
                f"{name} failed with {error.ename}: {error.evalue}. See {executed}. {how_to_go_on}"
            ) from None
        except (DeadKernelError, asyncio.CancelledError, KeyboardInterrupt):
            raise Stopped(f"{name} was stopped. {how_to_go_on}") from None
        finally:
            sweep()  # The kernel is killed, and so cannot remove what it has unpacked of an archive.


def _silence_logs() -> None:
    """Keep the libraries from logging what `execute` reports in its own words."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # An interrupt abandons the task that awaits the cell. That task fails if it notices that the kernel has
    # died. asyncio logs the traceback when the task is freed, which may be after `execute` has returned.
    logging.getLogger("asyncio").addFilter(_is_not_about_a_dead_kernel)


def _is_not_about_a_dead_kernel(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, DeadKernelError)


@contextlib.contextmanager
def _environment_with(variables: dict[str, str]) -> Iterator[None]:
    """Set variables for a while. A kernel inherits this process's, and papermill takes no others."""
    earlier = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(earlier)
