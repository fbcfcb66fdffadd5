"""`make lab` in a real browser: open the explore notebook, run it, change a widget, see the figure change."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import pytest
from support.commands import wait_until
from support.paths import ROOT

pytestmark = pytest.mark.extra

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextlib.contextmanager
def jupyterlab(folder):
    """Yields the address that `make lab` prints. It must not save over the checkout's notebooks."""
    settings = folder / "settings/@jupyterlab/docmanager-extension/plugin.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"autosave": false}')
    config = folder / "config"
    config.mkdir()
    (config / "jupyter_server_config.py").write_text(
        f"c.FileCheckpoints.checkpoint_dir = {str(folder / 'checkpoints')!r}\n"
        "c.LabApp.news_url = None\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
        "c.LabApp.extension_manager = 'readonly'\n"
    )
    environment = os.environ | {"BROWSER": "true", "JUPYTER_CONFIG_DIR": str(config)}
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(folder / "settings")
    log = folder / "lab.log"
    # The environment is there already, and this test's home is not the one that it was made in.
    command = ["make", "-C", ROOT, "--assume-old=env", "lab"]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        ) as server,
    ):
        try:
            yield wait_until(
                lambda: re.search(r"(http://127.0.0.1:\d+)/\S*token=(\w+)", log.read_text()), "it starts", 120
            )
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def test_a_widget_changes_the_explored_figure(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=180_000)
    with jupyterlab(tmp_path) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page(
            viewport={"width": 1400, "height": 1600}
        )
        page.set_default_timeout(180_000)
        page.goto(address[0])
        expect(page.get_by_role("heading", name="pqlab").first).to_be_visible()
        page.get_by_role("link", name="90-explore").click()
        expect(page.locator(".jp-NotebookPanel:visible h1")).to_contain_text("Explore")
        expect(page.get_by_text("pqlab | Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Run All Cells", exact=True).click()

        figure = page.locator(".jp-NotebookPanel:visible .jupyter-widgets img")
        before = figure.get_attribute("src")
        page.locator("select:has(option:text-is('Latency'))").select_option(label="Server's flight")
        expect(figure).not_to_have_attribute("src", before)
        page.screenshot(path=tmp_path / "explored.png")
        expect(
            page.locator(".jp-NotebookPanel:visible [data-mime-type='application/vnd.jupyter.stderr']")
        ).to_have_count(0)
