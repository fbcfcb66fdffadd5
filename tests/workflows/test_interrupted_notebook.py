"""Ctrl-C while `pqlab paper` runs a notebook."""

import asyncio
import gc

import nbformat
import pytest
from jupyter_client.manager import AsyncKernelManager
from support.projects import make_project

from pqlab.workflows.paper.notebooks import Step, Stopped, execute

INTERRUPT_THE_CALLER = "import os, signal, time; os.kill(os.getppid(), signal.SIGINT); time.sleep(60)"
KERNEL = {"name": "python3", "display_name": "Python", "language": "python"}
# nbclient looks once a second whether the kernel lives.
LONG_ENOUGH_TO_MISS_THE_KERNEL_S = 2


@pytest.mark.slow
def test_no_traceback_is_logged_when_the_kernel_is_slow_to_clear_away(tmp_path, monkeypatch, caplog):
    clear_away = AsyncKernelManager.cleanup_resources

    async def clear_away_slowly(manager, restart=False):
        await asyncio.sleep(LONG_ENOUGH_TO_MISS_THE_KERNEL_S)
        await clear_away(manager, restart)

    monkeypatch.setattr(AsyncKernelManager, "cleanup_resources", clear_away_slowly)
    make_project()
    cell = nbformat.v4.new_code_cell(INTERRUPT_THE_CALLER)
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, "notebooks/long.ipynb")
    (tmp_path / "out").mkdir()

    with pytest.raises(Stopped, match=r"long\.ipynb was stopped\. Repeat it\."):
        execute(Step("long"), tmp_path / "out", "Repeat it.")
    gc.collect()  # asyncio logs a task's failure when the task is freed.
    assert caplog.messages == []
