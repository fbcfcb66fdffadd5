"""The environments that a run recorded, as a table and as a lock file."""

import pandas as pd

from pqlab.errors import PqlabError, warn
from pqlab.printable import one_line
from pqlab.store.manifest import Environment, MeasuredManifest


def package_table(manifest: MeasuredManifest) -> pd.DataFrame:
    """Make a row for each package of each environment. The environments are numbered from 1."""
    rows = []
    for number, environment in enumerate(manifest.pqlab_environments, start=1):
        by_installer = {"conda": environment.conda, "pip": environment.pip, "direct": environment.direct}
        for installer, packages in by_installer.items():
            labels = {"environment": number, "installer": installer}
            rows += [labels | _parts_of(package) for package in packages]
    return pd.DataFrame(rows)


def lock_text(manifest: MeasuredManifest, name: str) -> str:
    """Write the first environment that the run `name` recorded, in the form of pqlab's own lock files."""
    recorded = [environment for environment in manifest.pqlab_environments if environment.is_recorded]
    if not recorded:
        raise PqlabError(
            f"the release that measured {name} recorded no environment. Its manifest has a few versions, "
            "under `controller`."
        )
    if len(manifest.pqlab_environments) > 1:
        warn(
            f"{name} was measured in several environments, and this is the first that it recorded. "
            "`--table environment` lists all that it did."
        )
    return "".join(f"{one_line(line)}\n" for line in _lock_lines(recorded[0]))


def _lock_lines(environment: Environment) -> list[str]:
    lines = [f"# {environment}.", *environment.conda, *environment.pip]
    return lines + [f"# Not from an index: {package.replace('==', ' ')}" for package in environment.direct]


def _parts_of(package: str) -> dict[str, str | None]:
    """Split `name=version=build`, or `name==version`."""
    name, _, rest = package.replace("==", "=").partition("=")
    version, _, build = rest.partition("=")
    return {"name": name, "version": version, "build": build or None}
