"""Reads the programs' logs: is a part ready, and if it never will be, why?"""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")

_REGISTERED = r"NF registered \[Heartbeat"
_READY = {
    "open5gs-nrfd": ["NRF initialize...done"],
    "open5gs-upfd": ["UPF initialize...done"],
    "open5gs-smfd": ["PFCP associated", _REGISTERED],
    "nr-gnb": ["NG Setup procedure is successful"],
    "nr-ue": [r"TUN interface\[\w+, [\d.]+\] is up"],
}

_SAME_PLMN = "Set `mcc`, `mnc`, `tac`, `sst` and `sd` under `five_g` to those of the"
# A line that settles the matter, its cause, and the fix.
_FAILURES = (
    (
        r"SCTP socket could not be created|socket.*Protocol not supported",
        "its kernel has no SCTP",
        "Run `sudo modprobe sctp` there, or use a kernel that has it; containers and WSL often lack it.",
    ),
    (
        r"SCTP could not connect",
        "the gNB cannot reach the AMF",
        "Check that the AMF runs, that its `ngap` address is one that this host can reach, and that no "
        "firewall blocks SCTP port 38412.",
    ),
    (
        r"NG Setup procedure is failed",
        "the AMF serves another PLMN, tracking area or slice",
        f"{_SAME_PLMN} AMF's config.",
    ),
    (
        r"PLMN_NOT_ALLOWED|No PLMN could be selected among \[[1-9]",
        "the UE's PLMN is not the network's",
        f"{_SAME_PLMN} gNB and the core.",
    ),
    (
        r"FIVEG_SERVICES_NOT_ALLOWED",
        "the core does not know the UE's IMSI",
        "Set `mongodb` under `five_g` to the `db_uri` in the core's UDR config.",
    ),
    (
        r"(?i)MAC mismatch|MAC_FAILURE|Authentication Reject",
        "the UE's keys are not those in the core's database",
        "Run `pqlab testbed down`, and then `up` again.",
    ),
    (
        r"PDU Session Establishment Reject|DNN_NOT_SUPPORTED",
        "the core refuses a data session",
        "Set `dnn`, `sst` and `sd` under `five_g` to those that its SMF serves.",
    ),
    (
        r"Failed to connect to server \[mongodb",
        "the core cannot reach MongoDB",
        "Start it (`sudo systemctl start mongod`), or correct `mongodb` under `five_g`.",
    ),
    (r"Address already in use", "another program has its address", "Stop that program."),
    (
        r"Cannot assign requested address",
        "the address that it should listen on is not this host's",
        "Set this host's `address` to one of its own.",
    ),
    (
        r"HTTP2 framing layer",
        "Open5GS cannot talk HTTP/2 with this host's libcurl",
        "Debian 12's libcurl 7.88 has that fault. Use a newer one, or another system.",
    ),
    (
        r"PAYLOAD_NOT_FORWARDED",
        "the core's functions do not answer each other",
        "Read the AMF's log. If it has HTTP2 framing errors, the core's host needs a libcurl newer than 7.88.",
    ),
)
# These are normal for a moment, and so explain only a wait that has run out.
_STALLS = (
    (
        r"no cells in coverage",
        "the UE hears no gNB",
        "Check that UDP port 4997 of the gNB's host is open to it, and that host's `address`.",
    ),
    (r"Trying to establish SCTP", *_FAILURES[1][1:]),
)


def clean(log: str) -> str:
    """Open5GS colours its log even in a file."""
    return _PASSWORD.sub("", _COLOUR.sub("", log))


def is_ready(program: str, log: str) -> bool:
    return all(re.search(pattern, clean(log)) for pattern in _READY.get(program, [_REGISTERED]))


def is_still_ready(program: str, log: str) -> bool:
    """A gNB that has lost its AMF runs on, and never connects again."""
    return is_ready(program, log) and "Association terminated for AMF" not in log


def version(log: str) -> str:
    found = re.search(r"(UERANSIM|Open5GS)(?: daemon)? v([\w.+-]+)", log)
    return f"{found[1]} {found[2]}" if found else "version unknown"


def known_failure(log: str) -> str | None:
    """The cause, the fix and the log's own line."""
    return _first_match(_FAILURES, clean(log).splitlines())


def last_lines(log: str, count: int) -> list[str]:
    return clean(log).strip().splitlines()[-count:]


def why_not_ready(log: str) -> str:
    lines = [line for line in clean(log).splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error|fatal", line)]
    last = f"Its log says: {(errors[:1] or lines[-1:] or ['nothing'])[0]}"
    return known_failure(log) or _first_match(_STALLS, lines[-2:]) or f"it did not become ready. {last}"


def _first_match(table: tuple[tuple[str, str, str], ...], lines: list[str]) -> str | None:
    for pattern, cause, fix in table:
        if line := next((line for line in lines if re.search(pattern, line)), None):
            return f"{cause}. {fix} Its log says: {line.strip()}"
    return None
