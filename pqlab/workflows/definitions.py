"""Checks a project's tables, claims and exhibits before anything is measured."""

from typing import Any

from pqlab import discovery
from pqlab.study.base import Study


def check_definitions(study: Study[Any]) -> None:
    """Refuse a name that is taken twice, or two `Run` classes, in the project's file for this study."""
    if not discovery.has_project_code(study.name):
        return
    # These load pandas and matplotlib, for which a built-in study need not wait.
    from pqlab.analysis.claims import claims_for
    from pqlab.exhibits.definition import project_exhibits
    from pqlab.results.catalogue import run_class

    run_class(study.name).check_table_names(study.name, study.schemas)
    claims_for(study.name)
    project_exhibits(study.name)
