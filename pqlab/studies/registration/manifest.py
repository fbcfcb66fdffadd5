"""What the registration study adds to a run's manifest."""

from pqlab.records import Record


class NetworkRecord(Record):
    """The 5G programs that a run measured."""

    core: str
    """Such as "Open5GS 2.7.7"."""
    ran: str
    """Such as "UERANSIM 3.3.0"."""
    n2_over_tcp: bool
    """Whether the kernel lacked SCTP, so that a preloaded library carried N2's messages over TCP."""
    libcurl_replaced: bool
    """Whether the functions ran with conda-forge's libcurl in place of the system's."""


class RegistrationEntries(Record):
    """The study's own entries in the manifest."""

    network: NetworkRecord
