"""What a link does to packets, and some named links."""

from dataclasses import dataclass

from pqlab.errors import PqlabError


@dataclass(frozen=True)
class Conditions:
    """What a link does to packets. Each field applies in both directions, unless it says otherwise."""

    delay_ms: float = 0.0
    jitter_ms: float = 0.0
    """The delay varies evenly by up to this much. Packets stay in order."""
    loss_percent: float = 0.0
    burst_packets: float = 0.0
    """The mean length of a run of losses; with 0, each packet is lost independently."""
    rate_kbit_s: float = 0.0
    """The rate limit, which counts whole IP packets. 0 is no limit."""
    uplink_kbit_s: float = 0.0
    """The rate limit from a client to the server. With 0, `rate_kbit_s` applies."""
    mtu: int = 1500

    def __post_init__(self) -> None:
        if self.jitter_ms > self.delay_ms:
            raise PqlabError(
                f"jitter_ms={self.jitter_ms:g} is more than delay_ms={self.delay_ms:g}, and no packet can arrive "
                "before it is sent. Raise `delay_ms`."
            )
        good_to_bad, _ = self.transitions()
        if good_to_bad > 1:
            raise PqlabError(
                f"bursts of {self.burst_packets:g} packets cannot add up to {self.loss_percent:g}% loss. "
                "Raise `burst_packets`, or set it to 0 for independent losses."
            )

    def transitions(self) -> tuple[float, float]:
        """Give the chances, at each packet, that a run of losses begins and that it ends (Gilbert's model)."""
        loss = self.loss_percent / 100
        if not self.burst_packets or loss == 1:
            return loss, 1 - loss
        good_to_bad = loss / (1 - loss) / self.burst_packets
        bad_to_good = 1 / self.burst_packets
        return good_to_bad, bad_to_good

    def rate_from(self, role: str) -> float:
        """Give the rate limit in kbit/s on what a host in `role` sends. 0 is no limit."""
        if role == "client" and self.uplink_kbit_s:
            return self.uplink_kbit_s
        return self.rate_kbit_s


PRESETS = {
    # Sosnowski et al., "The Performance of Post-Quantum TLS 1.3" (CoNEXT 2023): the netem settings of their
    # scenarios, from tumi8/pqs-tls-measurements.
    "5G": Conditions(delay_ms=22.0, loss_percent=4.0, rate_kbit_s=880_000.0),
    "LTE-M": Conditions(delay_ms=100.0, loss_percent=10.0, rate_kbit_s=1000.0),
    # A geostationary link: the QUIC interop test SATLOSS, as private-octopus/picoquic's satellite_test.c gives it.
    "satellite": Conditions(delay_ms=300.0, loss_percent=1.0, rate_kbit_s=20_000.0, uplink_kbit_s=2000.0),
}
