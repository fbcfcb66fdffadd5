"""The controller's environment, as a run records it: its platform, and every package with its version."""

import platform
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from pqlab.store.format import now_utc
from pqlab.store.manifest import Environment, MeasuredManifest

# A build's name has no hyphen, and neither has a version.
_CONDA_RECORD = re.compile(r"(?P<name>.+)-(?P<version>[^-]+)-(?P<build>[^-]+)\.json")


def this_environment() -> Environment:
    """Describe the environment that is running, as in use from now on."""
    conda = _conda_packages(Path(sys.prefix))
    from_index = []
    from_elsewhere = []
    for name, distribution in sorted(_pip_distributions(conda).items()):
        requirement = f"{name}=={distribution.version}"
        # Under the same name, an index may have another's package.
        if name == "pqlab" or distribution.read_text("direct_url.json"):
            from_elsewhere.append(requirement)
        else:
            from_index.append(requirement)
    return Environment(
        since_utc=now_utc(),
        platform=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=platform.python_version(),
        conda=tuple(conda),
        pip=tuple(from_index),
        direct=tuple(from_elsewhere),
    )


def environments_of(manifest: MeasuredManifest) -> list[Environment]:
    """List the environments that measured a run, in order. That of an older run is there, but is not recorded."""
    return list(manifest.pqlab_environments) or [Environment(since_utc=manifest.started_utc)]


def only_changes(environments: Iterable[Environment]) -> list[Environment]:
    """Leave out each environment that is the same as the one before it."""
    changes: list[Environment] = []
    for later in environments:
        if not changes or not later.is_same_as(changes[-1]):
            changes.append(later)
    return changes


def _conda_packages(prefix: Path) -> list[str]:
    """List the packages as `name=version=build`. The files' names say that, and their content is many megabytes."""
    packages = []
    for file in sorted(prefix.glob("conda-meta/[!.]*.json")):
        record = _CONDA_RECORD.fullmatch(file.name)
        if record:
            packages.append("=".join(record.groups()))
    return packages


def _pip_distributions(conda: list[str]) -> dict[str, metadata.Distribution]:
    """Find, by name, the Python distributions that are not among the `conda` packages."""
    releases_in_conda = {_normalised(package.rpartition("=")[0]) for package in conda}
    found: dict[str, metadata.Distribution] = {}
    for distribution in metadata.distributions():
        installer = (distribution.read_text("INSTALLER") or "").strip()
        if conda and installer == "conda":
            continue
        # An interrupted pip may leave a folder without metadata.
        if not (distribution.read_text("METADATA") or distribution.read_text("PKG-INFO")):
            continue
        # Some of conda's packages name no installer, or the one that built them.
        if _normalised(f"{distribution.name}={distribution.version}") not in releases_in_conda:
            found.setdefault(_normalised(distribution.name), distribution)  # Python imports the first.
    return found


def _normalised(name: str) -> str:
    """Spell a name as package indexes compare it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()
