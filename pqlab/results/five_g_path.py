"""What kind of 5G path a run crossed, and the words for it."""

from pqlab.records import FiveGRecord
from pqlab.store.manifest import MeasuredManifest

NO_RAN = "none"
"""In the column `ran`, for a run that crossed no 5G network."""

_RAN_LIMITS = {
    "emulated": "The RAN was emulated, so no radio delay, scheduling or loss is in these numbers.",
    "simulated": (
        "The testbed file declares the RAN simulated. A simulator need not run in real time, so these "
        "latencies are not those of a radio."
    ),
    "real": "The testbed file declares the RAN real; pqlab proved only that the named interfaces carried the bytes.",
}


class FiveGPath(FiveGRecord):
    """The 5G path that a run crossed, with the phrases that describe it."""

    @classmethod
    def of(cls, manifest: MeasuredManifest) -> "FiveGPath | None":
        """`None` if the run crossed no 5G network."""
        if manifest.path != "5g":
            return None
        return cls(**dict(manifest.five_g))

    @property
    def has_n6_server(self) -> bool:
        return self.server_side == "n6"

    def describe(self, *, ends_share_a_machine: bool) -> str:
        place = " on one machine" if self.one_machine else ""
        phrases = [f"a 5G user plane{place}", f"{self.ran} RAN"]
        if self.has_n6_server:
            phrases.append("server behind the UPF")
        if self.n2_over_tcp:
            phrases.append("N2 over TCP")
        if ends_share_a_machine and not self.one_machine:
            ends = "client and server" if self.has_n6_server else "both UEs"
            phrases.append(f"with {ends} on one machine")
        return ", ".join(phrases)

    def ran_limit(self) -> str:
        """Say what this kind of RAN means for the numbers."""
        return _RAN_LIMITS[self.ran]

    def runs_nr_ue(self, host: str, role: str) -> bool:
        is_ue = role == "client" or not self.has_n6_server
        return is_ue and host not in self.interfaces

    def power_note(self) -> str:
        """What of the network is in the hosts' power and energy."""
        if self.one_machine:
            return "That machine also ran the whole 5G network."
        if self.interfaces:
            return "A modem's power is included only if the host's sensor covers its supply."
        return "A UE's power and energy include its nr-ue."


def ran_of(manifest: MeasuredManifest) -> str:
    """The value of the column `ran`."""
    path = FiveGPath.of(manifest)
    return path.ran if path else NO_RAN
