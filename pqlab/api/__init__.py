"""The public functions, which notebooks and the command line call. This file only gathers them."""

from pqlab.api.importing import import_results, import_trace
from pqlab.api.judging import choose_suites, claims, compare, contrast
from pqlab.api.keeping import list_runs, note, pack, pool
from pqlab.api.loading import load, load_runs
from pqlab.api.measuring import doctor, extend, run, testbed_down, testbed_status, testbed_up
from pqlab.liboqs import liboqs_name
from pqlab.testbed.testbeds import load_testbed
from pqlab.workflows.notebook_parameters import check_parameters

__all__ = [
    "check_parameters",
    "choose_suites",
    "claims",
    "compare",
    "contrast",
    "doctor",
    "extend",
    "import_results",
    "import_trace",
    "liboqs_name",
    "list_runs",
    "load",
    "load_runs",
    "load_testbed",
    "note",
    "pack",
    "pool",
    "run",
    "testbed_down",
    "testbed_status",
    "testbed_up",
]
