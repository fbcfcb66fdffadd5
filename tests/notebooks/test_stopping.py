"""An interrupt or a failed `doctor` stops a notebook with one line. The kernel is real, and runs as for Run All."""

import socket
from dataclasses import dataclass, field

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from support.commands import ONE_CELL, wait_until
from support.labs import closed_port
from support.paths import ROOT
from support.run_folders import has_begun, saved_numbers

import pqlab

_PATIENCE_S = 180


@dataclass
class Cell:
    source: str
    status: str = ""
    messages: list = field(default_factory=list)

    def contents(self, kind):
        return [message["content"] for message in self.messages if message["msg_type"] == kind]

    @property
    def printed(self):
        return "".join(stream["text"] for stream in self.contents("stream"))


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel(startup_timeout=_PATIENCE_S, kernel_name="python3")
        self.queued = {}

    def queue(self, *sources):
        self.queued = {self.client.execute(source): Cell(source) for source in sources}

    def finish(self):
        """Wait for every queued cell, and return them."""
        for _ in self.queued:
            reply = self._next_reply_to_a_cell()
            self.queued[reply["parent_header"]["msg_id"]].status = reply["content"]["status"]
        *_, last = self.queued.values()
        while {"execution_state": "idle"} not in last.contents("status"):
            message = self.client.get_iopub_msg(timeout=_PATIENCE_S)
            cell = self.queued.get(message["parent_header"].get("msg_id"))
            if cell:
                cell.messages.append(message)
        return list(self.queued.values())

    def _next_reply_to_a_cell(self):
        """Skip the late `kernel_info` replies of a kernel that was slow to start."""
        while True:
            reply = self.client.get_shell_msg(timeout=_PATIENCE_S)
            if reply["msg_type"] != "kernel_info_reply":
                return reply


@pytest.fixture
def kernel():
    started = Kernel()
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


def sources_of(notebook, **parameters):
    """The notebook's code cells, with `parameters` set after its own."""
    sources = []
    for cell in nbformat.read(ROOT / "notebooks" / notebook, 4).cells:
        if cell.cell_type == "code":
            sources.append(cell.source)
        if "parameters" in cell.metadata.get("tags", ()):
            sources += [f"{name} = {value!r}" for name, value in parameters.items()]
    return sources


def stopped_cell(cells, error_name):
    """Check that one cell failed with one line and that no later one ran. Returns that cell and its line."""
    statuses = [cell.status for cell in cells]
    place = statuses.index("error")
    assert set(statuses[place + 1 :]) == {"aborted"}
    (error,) = cells[place].contents("error")
    (line,) = error["traceback"]
    assert error["ename"] == error_name
    assert "\n" not in line
    assert "Traceback" not in cells[place].printed
    return cells[place], line


@pytest.mark.slow
def test_an_interrupted_measurement_gives_one_line_and_run_all_resumes_it(kernel):
    parameters = ONE_CELL | {"repetitions": 3, "min_duration_s": 0.5, "replacement_blocks": 0, "out": "run"}
    sources = sources_of("10-measure-handshakes.ipynb", **parameters)
    kernel.queue(*sources)
    wait_until(lambda: has_begun("run", 2), "trial 2 runs", _PATIENCE_S)
    kernel.manager.interrupt_kernel()
    cell, line = stopped_cell(kernel.finish(), "KeyboardInterrupt")
    assert "pqlab.run(" in cell.source
    assert line == "pqlab: interrupted. The finished trials are saved: run the cell again to resume."
    assert "interrupted" not in cell.printed

    kernel.queue(*sources)
    cells = kernel.finish()
    assert {cell.status for cell in cells} == {"ok"}
    assert any("resuming run" in cell.printed for cell in cells)
    assert sorted(pqlab.load("run").table("trials")["repetition"]) == [1, 2, 3]

    next_trial = max(saved_numbers("run")) + 1
    kernel.queue("pqlab.extend('run', repetitions=5)", "print('went on')")
    wait_until(lambda: has_begun("run", next_trial), "the extension runs", _PATIENCE_S)
    kernel.manager.interrupt_kernel()
    assert stopped_cell(kernel.finish(), "KeyboardInterrupt")[1] == line


@pytest.mark.slow
def test_an_interrupt_while_a_host_is_silent_gives_one_line(kernel, bench):
    with socket.create_server(("127.0.0.1", 0)) as silent_host:
        silent_host.settimeout(_PATIENCE_S)
        address = f"127.0.0.1:{silent_host.getsockname()[1]}"
        bench.testbed({"ue1": {"ssh": address}, "ue2": {"ssh": address}}, path="5g")
        for call in ("doctor('lab.yml')", "testbed_up('lab.yml')", "run('handshakes', testbed='lab.yml')"):
            kernel.queue("import pqlab", f"pqlab.{call}", "print('went on')")
            connection, _ = silent_host.accept()
            with connection:
                connection.recv(1)
                kernel.manager.interrupt_kernel()
                _, line = stopped_cell(kernel.finish(), "KeyboardInterrupt")
            assert line == "pqlab: interrupted. Run the cell again to go on."


@pytest.mark.slow
def test_a_failed_doctor_shows_its_table_and_stops_run_all(kernel, bench):
    bench.testbed({"ue1": {"ssh": f"127.0.0.1:{closed_port()}"}, "ue2": {"ssh": "local"}})
    for notebook in ("10-measure-handshakes.ipynb", "05-five-g-testbed.ipynb"):
        kernel.queue(*sources_of(notebook, testbed="lab.yml"))
        cell, line = stopped_cell(kernel.finish(), "PqlabError")
        assert "pqlab.doctor(" in cell.source
        assert line.startswith("pqlab: this testbed cannot measure, since `doctor` found 1 error. ue1: ")
        (table,) = cell.contents("display_data")
        first_row = table["data"]["text/html"].partition("<tbody>\n")[2].splitlines()[0]
        assert ">error</td>" in first_row


@pytest.mark.slow
def test_an_error_with_a_cause_is_one_line_too(kernel):
    kernel.queue("import pqlab", "pqlab.import_results('absent.csv', out='run')", "print('went on')")
    _, line = stopped_cell(kernel.finish(), "PqlabError")
    assert line == "pqlab: cannot read absent.csv: No such file or directory."
