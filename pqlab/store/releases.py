"""The releases of pqlab that made a run, as its manifest records them."""

from collections.abc import Iterable

from pqlab import release
from pqlab.store.format import now_utc
from pqlab.store.manifest import Manifest, MeasuredManifest, Release


def this_release() -> Release:
    """Describe the pqlab that is running, as at work from now on."""
    return Release(version=release.VERSION, commit=release.own_commit(), since_utc=now_utc())


def releases_of(manifest: Manifest) -> list[Release]:
    """List the releases that worked on a run, in order. An older run recorded at most a version."""
    if manifest.pqlab_releases:
        return list(manifest.pqlab_releases)
    controller = manifest.controller if isinstance(manifest, MeasuredManifest) else {}
    version = controller.get("pqlab", "of an unknown version")
    return [Release(version=version, commit=None, since_utc=manifest.started_utc)]


def only_changes(releases: Iterable[Release]) -> list[Release]:
    """Leave out each release whose code is that of the one before it."""
    changes: list[Release] = []
    for later in releases:
        if not changes or not later.has_code_of(changes[-1]):
            changes.append(later)
    return changes
