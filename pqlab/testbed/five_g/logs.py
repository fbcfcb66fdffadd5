"""Reading the programs' logs: is a part ready, and if it never will be, why?"""

import re
from dataclasses import dataclass

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")

_REGISTERED = "NF registered [Heartbeat"
# The texts that a program has all printed once it is ready. Any other function needs only `_REGISTERED`.
_READY = {
    "open5gs-nrfd": ["NRF initialize...done"],
    "open5gs-upfd": ["UPF initialize...done"],
    "open5gs-smfd": ["PFCP associated", _REGISTERED],
    "nr-gnb": ["NG Setup procedure is successful"],
    "nr-ue": ["is successful, TUN interface[", "] is up"],
}


@dataclass(frozen=True)
class _Symptom:
    """A line in a log, and what it means."""

    pattern: str
    cause: str
    fix: str


_SAME_PLMN = "Set `mcc`, `mnc`, `tac`, `sst` and `sd` under `five_g` to those of the"
_NO_AMF = "the gNB cannot reach the AMF"
_REACH_THE_AMF = (
    "Check that the AMF runs, that its `ngap` address is one that this host can reach, and that no "
    "firewall blocks SCTP port 38412."
)

# After any of these, the program will never be ready.
_FAILURES = (
    _Symptom(
        r"SCTP socket could not be created|socket.*Protocol not supported",
        "its kernel has no SCTP",
        "Run `sudo modprobe sctp` there, or use a kernel that has it; containers and WSL often lack it.",
    ),
    _Symptom(r"SCTP could not connect", _NO_AMF, _REACH_THE_AMF),
    _Symptom(
        r"NG Setup procedure is failed",
        "the AMF serves another PLMN, tracking area or slice",
        f"{_SAME_PLMN} AMF's config.",
    ),
    _Symptom(
        r"PLMN_NOT_ALLOWED|No PLMN could be selected among \[[1-9]",
        "the UE's PLMN is not the network's",
        f"{_SAME_PLMN} gNB and the core.",
    ),
    _Symptom(
        r"FIVEG_SERVICES_NOT_ALLOWED",
        "the core does not know the UE's IMSI",
        "Set `mongodb` under `five_g` to the `db_uri` in the core's UDR config.",
    ),
    _Symptom(
        r"(?i)MAC mismatch|MAC_FAILURE|Authentication Reject",
        "the UE's keys are not those in the core's database",
        "Run `pqlab testbed down`, and then `up` again.",
    ),
    _Symptom(
        r"PDU Session Establishment Reject|DNN_NOT_SUPPORTED",
        "the core refuses a data session",
        "Set `dnn`, `sst` and `sd` under `five_g` to those that its SMF serves.",
    ),
    _Symptom(
        r"Failed to connect to server \[mongodb",
        "the core cannot reach MongoDB",
        "Start it (`sudo systemctl start mongod`), or correct `mongodb` under `five_g`.",
    ),
    _Symptom(r"Address already in use", "another program has its address", "Stop that program."),
    _Symptom(
        r"Cannot assign requested address",
        "the address that it should listen on is not this host's",
        "Set this host's `address` to one of its own.",
    ),
    _Symptom(
        r"HTTP2 framing layer",
        "Open5GS cannot talk HTTP/2 with this host's libcurl",
        "Debian 12's libcurl 7.88 has that fault. Use a newer one, or another system.",
    ),
    _Symptom(
        r"PAYLOAD_NOT_FORWARDED",
        "the core's functions do not answer each other",
        "Read the AMF's log. If it has HTTP2 framing errors, the core's host needs a libcurl newer than 7.88.",
    ),
)
# These are normal for a moment, and so explain only a wait that has run out.
_STALLS = (
    _Symptom(
        r"no cells in coverage",
        "the UE hears no gNB",
        "Check that UDP port 4997 of the gNB's host is open to it, and that host's `address`.",
    ),
    _Symptom(r"Trying to establish SCTP", _NO_AMF, _REACH_THE_AMF),
)


def clean(log: str) -> str:
    """Remove passwords from a `log`, and the colours that Open5GS writes even to a file."""
    return _PASSWORD.sub("", _COLOUR.sub("", log))


def ready_words(program: str) -> list[str]:
    """List the texts that `program` has all logged once it has started and reached its peers."""
    return _READY.get(program, [_REGISTERED])


def is_ready(program: str, log: str) -> bool:
    """Whether the `log` of `program` says that it has started and reached its peers."""
    return all(words in clean(log) for words in ready_words(program))


def is_still_ready(program: str, log: str) -> bool:
    """As `is_ready`, but false for a gNB that has lost its AMF, which runs on and never connects again."""
    return is_ready(program, log) and "Association terminated for AMF" not in log


def missed_cell_information(log: str) -> bool:
    """Whether a UE found its cell but missed the cell's system information, which UERANSIM abbreviates to SI.

    That is a race in nr-ue on a busy host. The UE then stays in limited service, and never registers.
    """
    return re.search(r"cell selection failed .*\[[1-9]\d*\] no SI", log) is not None


def version(log: str) -> str:
    """Read the software's name and version from its `log`."""
    found = re.search(r"(?P<software>UERANSIM|Open5GS)(?: daemon)? v(?P<number>[\w.+-]+)", log)
    return f"{found['software']} {found['number']}" if found else "version unknown"


def known_failure(log: str) -> str | None:
    """Explain a line of the `log` after which the program will never be ready. `None` if there is none."""
    return _explain(_FAILURES, clean(log).splitlines())


def last_lines(log: str, count: int) -> list[str]:
    """Give the last `count` lines of a `log`, cleaned."""
    return clean(log).strip().splitlines()[-count:]


def why_not_ready(log: str) -> str:
    """Say why a program did not become ready: a known cause in its `log`, or else the most telling line."""
    lines = [line for line in clean(log).splitlines() if line.strip()]
    explanation = known_failure(log) or _explain(_STALLS, lines[-2:])
    if explanation:
        return explanation
    last_line = lines[-1] if lines else "nothing"
    errors = [line for line in lines if re.search(r"(?i)error|fatal", line)]
    quoted = errors[0] if errors else last_line
    return f"it did not become ready. Its log says: {quoted}"


def _explain(symptoms: tuple[_Symptom, ...], lines: list[str]) -> str | None:
    for symptom in symptoms:
        for line in lines:
            if re.search(symptom.pattern, line):
                return f"{symptom.cause}. {symptom.fix} Its log says: {line.strip()}"
    return None
