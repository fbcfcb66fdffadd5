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
# Long enough for nbclient, which looks once a second, to notice that the kernel has died.
CLEANUP_DELAY_S = 2


@pytest.mark.slow
def test_no_traceback_is_logged_when_the_kernel_is_slow_to_clean_up(tmp_path, monkeypatch, caplog):
    clean_up = AsyncKernelManager.cleanup_resources

    async def clean_up_slowly(manager, restart=False):
        await asyncio.sleep(CLEANUP_DELAY_S)
        await clean_up(manager, restart)

    monkeypatch.setattr(AsyncKernelManager, "cleanup_resources", clean_up_slowly)
    make_project()
    cell = nbformat.v4.new_code_cell(INTERRUPT_THE_CALLER)
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, "notebooks/long.ipynb")
    (tmp_path / "out").mkdir()

    with pytest.raises(Stopped, match=r"long\.ipynb was stopped\. Repeat it\."):
        execute(Step("long"), tmp_path / "out", "Repeat it.")
    gc.collect()  # asyncio logs a task's failure when the task is freed.
    assert caplog.messages == []
