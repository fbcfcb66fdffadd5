"""JupyterLab in a real browser: a widget changes the explored figure, and links to the manual open rendered."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import pytest
from support.commands import wait_until
from support.paths import BIN, ROOT

from pqlab.workflows.scaffold import lay_out

pytestmark = pytest.mark.extra

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
# The environment is there already, and a test's home is not the one that it was made in.
_MAKE_LAB = ("make", "-C", ROOT, "--assume-old=env", "lab")


@contextlib.contextmanager
def jupyterlab(folder, command=_MAKE_LAB):
    """Yields the address that `command` prints. It must not save over the checkout's notebooks."""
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
        page.locator("select:has(option:text-is('Latency'))").select_option(label="Handshake rate")
        expect(figure).not_to_have_attribute("src", before)
        page.screenshot(path=tmp_path / "explored.png")
        expect(
            page.locator(".jp-NotebookPanel:visible [data-mime-type='application/vnd.jupyter.stderr']")
        ).to_have_count(0)


@pytest.mark.parametrize("place", ["checkout", "new project"])
def test_a_link_to_the_manual_opens_it_rendered_at_its_section(place, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    command = _MAKE_LAB
    if place == "new project":
        lay_out(tmp_path / "project")
        command = (BIN / "python", "-m", "jupyterlab", tmp_path / "project", "--allow-root")
    expect.set_options(timeout=60_000)
    with jupyterlab(tmp_path, command) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=_QUIET).new_page(
            viewport={"width": 1280, "height": 800}
        )
        page.set_default_timeout(180_000)
        page.goto(f"{address[1]}/lab/tree/notebooks/40-measure-sidecar.ipynb?token={address[2]}")
        manual = page.locator(".jp-MarkdownViewer:visible")

        page.get_by_role("link", name="testbed file that names your own core").click()
        expect(manual.get_by_role("heading", name="Measuring your own core")).to_be_in_viewport()
        expect(manual.locator("h1")).not_to_be_in_viewport()

        manual.get_by_role("link", name="the noise floor").click()
        expect(manual.get_by_role("heading", name="The noise floor")).to_be_in_viewport()

        page.goto(f"{address[1]}/lab/tree/docs/reference/handshakes.md")
        manual.locator("a[href='#long-trials-and-hoques-design']").click()
        expect(manual.get_by_role("heading", name="Long trials")).to_be_in_viewport()
        expect(page.locator(".jp-FileEditor")).to_have_count(0)
