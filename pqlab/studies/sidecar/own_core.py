"""The user's own core, whose functions the testbed file names under `sbi`."""

from collections.abc import Mapping

from pqlab.errors import PqlabError
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.core import Core
from pqlab.studies.sidecar.jobs import ClientFiles, DriverRoute, HttpsSettings, Request
from pqlab.studies.sidecar.manifest import CoreRecord
from pqlab.testbed.host import from_home
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.sbi_spec import SOFTWARE, SbiSpec
from pqlab.text.formatting import listed
from pqlab.tls.sidecars.credentials import CLASSICAL, Credentials, Suite

_MOST_FILE_BYTES = {"ca": 1024 * 1024, "token_file": 16 * 1024}
_HEAD_UNLESS_A_PIPE = 'if [ -p "$1" ]; then echo it is a pipe >&2; exit 1; fi; head -c "$2" -- "$1"'
_BYTE_ORDER_MARK = "\ufeff"
_UNKNOWN_SIGNATURE = "the core's own"

_SERVER_CERTIFICATE = (
    "The function's certificate must be issued under `ca`, and have `certified_as` as a subjectAltName. "
    "A common name does not count."
)
_FREE5GC_CERTIFICATES = (
    ' With OAuth, free5GC\'s NRF certifies itself as NRF, which needs `certified_as: "{function}"`. '
    "Its sample certificates have no subjectAltName, so issue your own."
)
_NO_CLIENT_CERTIFICATE = (
    "If the function's HTTPS is mutual, give `client_certificate` and `client_key` under `sbi`."
)
_UNTRUSTED_CLIENT = "If its HTTPS is mutual, the function must trust the CA of the `client_certificate`."
_WRONG_TOKEN = (
    "The `token_file` for that function needs a valid token whose scope has the service, and the nrf's needs "
    "both nnrf-nfm and nnrf-disc. Name a file for each function, or use `oauth: true`."
)
_NO_TOKEN_ISSUED = (
    "`oauth: true` needs an NRF that issues tokens, and each function under `sbi` must offer its service to "
    "the driver's callers."
)


class OwnCore(Core):
    """Functions that are already running. pqlab does not configure them, and removes what it registers."""

    remedy = "Check that function's URL under `sbi` in the testbed file. Only the nrf has to be named."

    def __init__(self, lab: Lab, spec: SbiSpec) -> None:
        self._host = lab.server
        self._spec = spec
        self._ca_pem = self._read_file("ca", spec.ca) if spec.ca else ""
        self._mutual_with: list[str] | None = None
        self.software = spec.software
        self.schemes = spec.schemes
        self.patience_s = spec.patience_s
        self.callees = ["nrf", *sorted(spec.functions.keys() - {"nrf"})]
        # Open5GS's HTTPS accepts no other group.
        kem = "P-256" if spec.software == "open5gs" else CLASSICAL.kem
        self.native_suite = Suite(kem, _UNKNOWN_SIGNATURE, _UNKNOWN_SIGNATURE)

    def record(self, *, held_open: bool) -> CoreRecord:
        spec = self._spec
        return CoreRecord(
            software=f"{SOFTWARE[spec.software]} {spec.version}".strip(),
            started_by_pqlab=False,
            functions=dict.fromkeys(self.callees, spec.version),
            restarted=spec.restart is not None,
            oauth=spec.oauth or bool(spec.token_file),
            held_open=held_open,
            native_mutual_with=self._mutual_with,
        )

    def plain_address(self, function: str) -> str:
        return self._spec.functions[function]["http"]

    def https_route(self, function: str, credentials: Credentials) -> DriverRoute:
        address = self._spec.functions[function]["https"]
        host = address.rpartition(":")[0].strip("[]")
        name = self._spec.certified_as.replace("{host}", host).replace("{function}", function)
        client = None
        if self._spec.client_certificate and self._spec.client_key:
            client = ClientFiles(
                certificate=from_home(self._spec.client_certificate), key=from_home(self._spec.client_key)
            )
        https = HttpsSettings(kem=self.native_suite.kem, ca_pem=self._ca_pem, name=name, client=client)
        return DriverRoute(connect=address, https=https)

    def start(self, crew: Crew, nrf_ports: Mapping[str, int] | None, credentials: Credentials) -> None:
        """Run the testbed file's `restart` command, if it has one."""
        if not self._spec.restart:
            return
        ran = self._host.run("sh", "-c", self._spec.restart)
        if ran.status != 0:
            raise PqlabError(
                f"{self._host.name}: the `restart` command ended with status {ran.status} ({ran.stderr}). "
                "It must work over SSH without a password."
            )

    def preparations(self, requests: list[Request]) -> list[Request]:
        """Register each caller, and then fetch each token that `requests` need."""
        preparations = [workload.register(caller, self.software) for caller in workload.CALLERS]
        if self._spec.oauth:
            one_for_each_token = {request.token: request for request in requests}
            preparations += [workload.fetch_token(request) for request in one_for_each_token.values()]
        return preparations

    def farewells(self) -> list[Request]:
        return [workload.deregister(caller) for caller in workload.CALLERS]

    def remedy_for(self, failure: str) -> str:
        spec = self._spec
        if "invalid peer certificate" in failure:
            return _SERVER_CERTIFICATE + (_FREE5GC_CERTIFICATES if spec.software == "free5gc" else "")
        if "`client_" in failure:
            return "Correct that under `sbi` in the testbed file. The files are read on the core's host."
        if "status 401" in failure:
            return _WRONG_TOKEN if spec.token_file else "Give `oauth: true` under `sbi`, or a `token_file`."
        if "token request" in failure and "status" in failure:
            return _NO_TOKEN_ISSUED
        # In TLS 1.3 a server refuses a client after the handshake, and a reset may overtake its alert.
        was_refused = "no_reply" in failure and "cannot connect" not in failure
        if was_refused and "https" in spec.schemes:
            advice = _UNTRUSTED_CLIENT if spec.client_certificate else _NO_CLIENT_CERTIFICATE
            return f"{advice} {self.remedy}"
        return self.remedy

    def tokens(self) -> dict[str, str]:
        """Read each `token_file`. Every trial does so, which lets the user renew the tokens during a run."""
        return {function: self._read_token(file) for function, file in self._spec.token_files.items()}

    @property
    def may_be_mutual_unseen(self) -> bool:
        return bool(self._spec.client_certificate) and self._mutual_with is None

    def note_mutual(self, functions: list[str]) -> None:
        """Keep what the first native trial saw for the manifest, and refuse a later trial that differs."""
        if self.may_be_mutual_unseen:
            self._mutual_with = functions
        earlier = self._mutual_with or []
        if functions != earlier:
            changed = listed(sorted(set(functions) ^ set(earlier)))
            raise PqlabError(
                f"{self._host.name}: the {changed} changed whether it asks for a client certificate, so its "
                "trials are not alike. Keep the core's configuration the same throughout a run."
            )

    def _read_token(self, file: str) -> str:
        words = self._read_file("token_file", file).split()
        if len(words) == 2 and words[0] == "Bearer":  # As it is copied from an `Authorization` header.
            words = words[1:]
        if len(words) != 1 or not words[0].isascii():
            raise PqlabError(
                f"{self._host.name}: the `token_file` {file} must hold one token and nothing else."
            )
        return words[0]

    def _read_file(self, key: str, file: str) -> str:
        """Read a small file on the core's host. `key` is the entry under `sbi` that names it."""
        most_bytes = _MOST_FILE_BYTES[key]
        ran = self._host.run("sh", "-c", _HEAD_UNLESS_A_PIPE, "sh", from_home(file), str(most_bytes + 1))
        if ran.status != 0:
            raise PqlabError(f"{self._host.name}: cannot read the `{key}` {file} ({ran.stderr}). Correct it.")
        if len(ran.output.encode()) > most_bytes:
            limit = f"{most_bytes // 1024:,} KB"
            raise PqlabError(
                f"{self._host.name}: the `{key}` {file} is larger than {limit}. Is it the right one?"
            )
        return ran.output.removeprefix(_BYTE_ORDER_MARK)
