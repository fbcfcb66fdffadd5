"""The public interface as text: each name with its signature, and each command with its flags.

`python tests/support/public_names.py` stores it again, after something was added. A line may never go.
"""

import importlib
import inspect
from pathlib import Path

import typer.main

from pqlab import cli

LISTING = Path(__file__).resolve().parents[1] / "data" / "public-interface.txt"
PACKAGES = (
    "pqlab",
    "pqlab.report",
    "pqlab.report.harness",
    "pqlab.report.load",
    "pqlab.report.network",
    "pqlab.report.primitives",
    "pqlab.report.registration",
    "pqlab.report.sidecar",
    "pqlab.study",
)
# Methods of public classes that pqlab's own studies call, and that the manual does not offer.
_FOR_PQLAB_ONLY = {
    *("check_table_names", "energy_labels", "interval_warnings", "labelled", "labels", "main_run"),
    *("no_trial_yet", "progress", "raw_rows", "usable_trials", "file", "files"),
    *("exported", "in_style", "macros", "natural_width_in", "save_in"),
    *("baseline_s", "measure_baseline", "placed_on", "comparable", "compared_metrics", "control_trials"),
    *("disturbance_warnings", "forget_tables", "restricted_to", "simulated_from_seed", "timing_trials"),
    *("with_omission", "without_disturbed", "why_empty", "expected_rows", "with_portable_label"),
    *("implementation_of", "with_implementations", "implementation_sentence", "view_of"),
    *("tables_across_implementations", "trials_of_every_implementation", "departures_from_papers"),
    "own_components",
}


def public_objects():
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            yield f"{package}.{name}", getattr(module, name)


def public_methods(public_class):
    for name, method in inspect.getmembers(public_class, _is_method):
        if not name.startswith("_") and name not in _FOR_PQLAB_ONLY:
            yield name, method


def listing():
    return "".join(f"{line}\n" for line in (*_names(), *_commands()))


def _names():
    for name, public in public_objects():
        if not (inspect.isfunction(public) or inspect.isclass(public)) or name == "pqlab.PqlabError":
            yield name
            continue
        yield f"{name}{signature_of(public)}"
        if inspect.isclass(public):
            for method_name, method in public_methods(public):
                yield f"{name}.{method_name}{signature_of(method)}"


def _is_method(member):
    return inspect.isroutine(member) and callable(member)  # A `cached_property` passes for a routine.


def signature_of(function):
    """Without annotations, which name internal types and do not bind a caller."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([it.replace(annotation=inspect.Parameter.empty) for it in parameters])


def _commands():
    for name, command in sorted(typer.main.get_command(cli.app).commands.items()):
        yield f"pqlab {name}"
        for parameter in command.params:
            need = "required" if parameter.required else f"default {parameter.default}"
            yield f"pqlab {name} {parameter.opts[0]} ({need})"


if __name__ == "__main__":
    LISTING.write_text(listing())
