"""Measure what post-quantum cryptography costs, and build the paper.

    run = pqlab.run("handshakes", testbed="lab.yml", concurrency=[1, 4])
    pqlab.load(run.folder).table("summary")

The public interface is the `__all__` of this package, of `pqlab.study`, and of `pqlab.report` and its modules.
"""

from typing import TYPE_CHECKING, Any

from pqlab import release, temporary
from pqlab.errors import PqlabError, UnknownAttributeError, unknown_name
from pqlab.interrupts import interrupt_in_one_line

if TYPE_CHECKING:
    from pqlab.api import (
        check_parameters,
        choose_suites,
        claims,
        compare,
        contrast,
        doctor,
        extend,
        import_results,
        import_trace,
        liboqs_name,
        list_runs,
        load,
        load_runs,
        load_testbed,
        note,
        pack,
        pool,
        run,
        testbed_down,
        testbed_status,
        testbed_up,
    )

__all__ = [
    "PqlabError",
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

__version__ = release.VERSION

# Every command and every use from Python passes here.
temporary.sweep()


def __getattr__(name: str) -> Any:
    # On first use, so that a build and a mistyped command do not wait for pandas.
    if name in __all__:
        with interrupt_in_one_line():
            from pqlab import api

        return getattr(api, name)
    raise UnknownAttributeError(unknown_name("function", name, __all__))


def __dir__() -> list[str]:
    return __all__
