"""A run's manifest: what was measured or imported, on which hosts, and with which parameters."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import pydantic

from pqlab.errors import PqlabError
from pqlab.link_records import LinkCheck
from pqlab.records import DisturbanceLimits, FiveGRecord, HostRecord, NetworkHostRecord, Record
from pqlab.release import Commit, describe_release
from pqlab.store.archive.places import on_disk
from pqlab.store.format import FORMAT_VERSION, MANIFEST, MANIFEST_COPY, has_broken_seal, partial_of

Entries = TypeVar("Entries", bound=Record)

_IMPORTED_PREFIX = "imported-"
_MOST_NAMED_ENTRIES = 3
_MOST_READINGS = 10


class StudyDescription(Record):
    """What is needed to open and present a run without the code of its study."""

    title: str = ""
    about: str = ""
    """The docstring of the study's class or file."""
    cell_columns: tuple[str, ...] = ()
    schemas: dict[str, dict[str, str]] = {}
    """For each raw table, the type of each column."""
    caveat: str = ""
    """A sentence for captions, on what pqlab did not check."""
    implementation_column: str = ""
    """If the study has pqlab's parameter `implementation`, the column that tells its values apart."""


class HostWarning(Record):
    """Something about a host's state at the start of the run that could spoil the measurement."""

    host: str
    check: str
    level: str
    detail: str
    fix: str = ""


class Design(Record):
    """How a run is divided into replicates and blocks. The counts of blocks are for each replicate."""

    replicates: int
    timing_blocks: int
    timing_block_trials: int
    energy_blocks: int
    energy_block_trials: int
    """Zero if the run has no energy pass."""
    replacement_blocks: int
    """The most blocks that are added for disturbed ones."""
    limits: DisturbanceLimits


class ReplicateOrigin(Record):
    """Where one of a pool's replicates was measured."""

    run: str
    """The name of that run's folder."""
    replicate: int
    """Its number in that run."""
    started_utc: str
    seed: int | None


class Release(Record):
    """A pqlab that worked on a run."""

    version: str
    commit: Commit | None
    since_utc: str
    """When it began. The trials from then on are its own, until the next release's time."""

    def has_code_of(self, other: "Release") -> bool:
        return (self.version, self.commit) == (other.version, other.commit)

    def __str__(self) -> str:
        return describe_release(self.version, self.commit)


class Environment(Record):
    """The software of a controller that worked on a run. It has no package's address or path."""

    since_utc: str
    """When it was first used. The trials from then on are its own, until the next environment's time."""
    platform: str = ""
    """The system, its release and the architecture, as `uname -srm` prints them."""
    python: str = ""
    conda: tuple[str, ...] = ()
    """Each package as `name=version=build`."""
    pip: tuple[str, ...] = ()
    """Each package that pip took from an index, as `name==version`."""
    direct: tuple[str, ...] = ()
    """The same for those that it took from a folder, a file or a repository. pqlab is always among these."""

    @property
    def is_recorded(self) -> bool:
        """False if it only stands for the time in which an earlier release measured."""
        return bool(self.platform)

    def is_same_as(self, other: "Environment") -> bool:
        return self.model_copy(update={"since_utc": other.since_utc}) == other

    def __str__(self) -> str:
        if not self.is_recorded:
            return "not recorded"
        package_count = len(self.conda) + len(self.pip) + len(self.direct)
        return f"{self.platform}, Python {self.python}, {package_count} packages"


class _Manifest(Record):
    format_version: int
    started_utc: str
    study: str = pydantic.Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")
    planned_trials: int
    pqlab_run_id: str | None = None
    """A random name, which every line of the run's log repeats. Runs of earlier releases have none."""
    pqlab_releases: tuple[Release, ...] = ()
    """The pqlab that began the run, and then each other one that went on with it. Older runs have none."""
    record_crc32: int | None = None
    """The checksum of the other entries. Runs of earlier releases have none."""


class MeasuredManifest(_Manifest):
    """The manifest of a run that pqlab measured."""

    # A study may add entries of its own, which `entries` reads.
    model_config = pydantic.ConfigDict(extra="allow")

    parameters: dict[str, Any]
    """As they were used. Each study has its own, and an older run lacks those that were added since."""
    path: str
    """What the traffic crossed: `loopback`, `emulated`, `lan`, `5g`, `external` or `none`."""
    hosts: dict[str, HostRecord]
    testbed: str = ""
    profile: str = ""
    requested: dict[str, Any] = {}
    """The parameters before they were adapted to the hosts."""
    chosen: tuple[str, ...] = ()
    """The names of the parameters that the user set."""
    seed: int | None = None
    design: Design | None = None
    """Runs of formats 1 and 2 have none."""
    clock_offsets_s: dict[str, float] = {}
    findings: tuple[HostWarning, ...] = ()
    link_checks: tuple[LinkCheck, ...] = ()
    """Every look at the network link. Older runs have none, and nor has a run without a path."""
    controller: dict[str, str] = {}
    """The versions of Python and of the libraries that ran the campaign."""
    pqlab_environments: tuple[Environment, ...] = ()
    """The environment that began the run, and then each other one that went on with it. Older runs have none."""
    network_hosts: dict[str, NetworkHostRecord] = {}
    forwarders: dict[str, str] = {}
    """The version of each 5G program, under a key such as "nr-gnb on gnb"."""
    five_g: FiveGRecord = FiveGRecord()
    """Meaningful only if `path` is `5g`."""
    description: StudyDescription = StudyDescription()
    code_sha256: str | None = None
    """Of a project's own study, a hash of the code that measured."""
    pooled_from: tuple[ReplicateOrigin, ...] = ()
    """Of a pool, the origin of its first replicate, its second and so on. An extension's replicates have none."""

    @pydantic.model_validator(mode="after")
    def _require_requested_parameters(self) -> Self:
        """Detect damage to a manifest without a checksum, by comparing `parameters` with `requested`.

        A built-in study may adapt a parameter's value to the hosts, but never its type.
        """
        if self.record_crc32 is None and self.code_sha256 is None:
            for name, value in self.requested.items():
                if value is not None and _json_type(self.parameters.get(name)) != _json_type(value):
                    raise ValueError(f"the parameter {name} is not of the type that was requested")
        return self

    @property
    def seeds(self) -> list[int]:
        """The seeds that its replicates were measured with. Only a pool can have several."""
        seeds = {self.seed, *(origin.seed for origin in self.pooled_from)}
        return sorted(seed for seed in seeds if seed is not None)

    @property
    def recency(self) -> tuple[str, int]:
        """A key that sorts runs from the oldest to the newest. A pool comes after every run that it holds."""
        starts_utc = [self.started_utc, *(origin.started_utc for origin in self.pooled_from)]
        return max(starts_utc), len(self.pooled_from)

    def entries(self, model: type[Entries]) -> Entries:
        """Read the entries that the study's `describe` added."""
        try:
            return model.model_validate(self.model_extra)
        except pydantic.ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise PqlabError(
                f"the entry '{place}' in this run's {MANIFEST} is damaged. Restore the file from a backup."
            ) from None

    def hosts_in_role(self, role: str) -> list[str]:
        return [name for name, host in self.hosts.items() if host.role == role]

    @property
    def server(self) -> str:
        """The server's name in `hosts`."""
        return self.hosts_in_role("server")[0]

    @property
    def has_energy_pass(self) -> bool:
        """Whether energy comes from long windows of its own, and not from the trials that are timed."""
        return self.design is not None and self.design.energy_block_trials > 0

    @property
    def ends_share_a_machine(self) -> bool:
        """Whether the server ran on the same machine as a client."""
        return bool(self.hosts[self.server].shares_machine_with)


class ImportedFile(Record):
    """One of the files that an imported run was read from."""

    file: str
    sha256: str


class ImportRecord(Record):
    """What an imported run was read from. `file` and `sha256` are those of the first file."""

    file: str
    sha256: str
    files: tuple[ImportedFile, ...] = ()
    """Every file, in the order given. An import from before pqlab took several has none."""
    format: str
    """In words that follow "imported from"."""
    origin: str = ""
    host: str = ""
    notes: tuple[str, ...] = ()


class ImportedManifest(_Manifest):
    """The manifest of another tool's results, or of another paper's table."""

    imported: ImportRecord

    @property
    def comparable_study(self) -> str:
        """The study whose results these can be set beside."""
        return self.study.removeprefix(_IMPORTED_PREFIX)

    @staticmethod
    def study_entry(comparable_study: str) -> str:
        """The value of `study`. The prefix keeps any reader from taking an import for a measured run."""
        return _IMPORTED_PREFIX + comparable_study


Manifest = MeasuredManifest | ImportedManifest


@dataclass(frozen=True)
class StoredManifest:
    """A manifest as it was read from its two files."""

    record: Manifest
    content: dict[str, Any]
    """The same as plain JSON, exactly as it is stored."""
    damaged_files: list[str]
    """Those of the two files that are missing or damaged."""


def is_run(folder: Path) -> bool:
    location = on_disk(folder)
    return (location / MANIFEST).is_file() or (location / MANIFEST_COPY).is_file()


def find_runs(folder: Path) -> list[Path]:
    """List `folder` itself if it is a run, or else the runs directly in it. It may be an archive."""
    if is_run(folder):
        return [folder]
    return sorted(folder / inner.name for inner in on_disk(folder).glob("*/") if is_run(inner))


def runs_of_archive(archive: Path) -> list[Path]:
    """List the runs in an archive, and refuse one that has none."""
    runs = find_runs(archive)
    if not runs:
        raise PqlabError(f"{archive} holds no run. Get it again, or pack its runs again.")
    return runs


def read_manifest(folder: Path) -> StoredManifest:
    """Read `manifest.json`, or its copy if only that is intact. Two that seem intact must agree."""
    contents = _read_both_copies(folder)
    records = {name: _intact_record(content) for name, content in contents.items()}
    intact = {name: record for name, record in records.items() if record}
    for content in contents.values():
        # If one file is intact and the other fails its checksum, a later version in that other is only damage.
        if not (intact and has_broken_seal(content)):
            _refuse_later_format(folder, content)
    if not intact:
        raise PqlabError(
            f"{folder / MANIFEST} is damaged or was edited, and so is its copy. Restore one from a backup."
        )
    if len(intact) == len(contents) and contents[MANIFEST] != contents[MANIFEST_COPY]:
        entries = _differing_entries(contents[MANIFEST], contents[MANIFEST_COPY])
        raise PqlabError(
            f"{folder / MANIFEST} and {MANIFEST_COPY} differ in {', '.join(entries[:_MOST_NAMED_ENTRIES])}, so "
            "one was edited or is another run's. Copy the right one over the other."
        )
    name, record = next(iter(intact.items()))
    return StoredManifest(record, contents[name], [name for name in contents if name not in intact])


def _read_both_copies(folder: Path) -> dict[str, dict[str, Any]]:
    """Read the two files as they were at one moment, although a campaign may be replacing them."""
    manifest = read_json_object(folder / MANIFEST)
    for _ in range(_MOST_READINGS):
        copy = manifest if is_copy_pending(folder) else read_json_object(folder / MANIFEST_COPY)
        afterwards = read_json_object(folder / MANIFEST)
        if afterwards == manifest:
            break
        manifest = afterwards
    return {MANIFEST: manifest, MANIFEST_COPY: copy}


def is_copy_pending(folder: Path) -> bool:
    """Whether a writer has replaced `manifest.json`, and has yet to rename the new copy."""
    pending = read_json_object(partial_of(folder / MANIFEST_COPY))
    return bool(pending) and pending == read_json_object(folder / MANIFEST)


def parse_manifest(content: dict[str, Any]) -> Manifest:
    """Check plain JSON against the type of manifest that it claims to be."""
    if "imported" in content:
        return ImportedManifest.model_validate(content)
    return MeasuredManifest.model_validate(content)


def read_json_object(file: Path) -> dict[str, Any]:
    """Read a JSON object. It is empty if the file is missing or holds anything else."""
    try:
        content = json.loads(on_disk(file).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _json_type(value: Any) -> type:
    return float if type(value) is int else type(value)


def _intact_record(content: dict[str, Any]) -> Manifest | None:
    if has_broken_seal(content):
        return None
    try:
        return parse_manifest(content)
    except pydantic.ValidationError:
        return None


def _refuse_later_format(folder: Path, content: dict[str, Any]) -> None:
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise PqlabError(
            f"{folder} has format version {version} in its manifest, and this pqlab reads up to {FORMAT_VERSION}. "
            "Update pqlab."
        )


def _differing_entries(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """Name the entries, at any depth, in which two JSON objects differ, such as "hosts.server.cpu"."""
    entries = []
    for key in first | second:
        if isinstance(first.get(key), dict) and isinstance(second.get(key), dict):
            entries += [f"{key}.{inner}" for inner in _differing_entries(first[key], second[key])]
        elif key not in first or key not in second or first[key] != second[key]:
            entries.append(key)
    return entries
