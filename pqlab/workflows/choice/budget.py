"""A budget: what a deployment needs of a suite, as the user types it."""

from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pqlab.errors import choose
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.options import DataBytes
from pqlab.typed_input import TypedModel, one_of, parse_yaml

_Limit = Annotated[float, Field(gt=0)] | None
_Amount = Annotated[float, Field(ge=0)]


class _TypedLink(TypedModel):
    """The fields of `Conditions`, each with its range."""

    delay_ms: _Amount = 0
    jitter_ms: _Amount = 0
    loss_percent: Annotated[_Amount, Field(lt=100)] = 0
    burst_packets: _Amount = 0
    rate_kbit_s: _Amount = 0
    uplink_kbit_s: _Amount = 0
    mtu: int = Field(default=1500, ge=160, le=65_535)


def _expand_preset(typed: Any) -> Any:
    if isinstance(typed, str):
        return asdict(PRESETS[choose("link", typed, PRESETS)])
    return typed


class Budget(TypedModel):
    """The limits that a suite must keep. Each cost is the mean of one connection, and `None` is no limit."""

    level: int = Field(default=1, ge=0, le=5)
    """The NIST category that the suite must reach. 0 admits classical suites."""
    classical_signature: bool = False
    """Whether only the key exchange must reach `level`."""
    latency_ms: _Limit = None
    ttlb_ms: _Limit = None
    """The time to the reply's last byte."""
    response_bytes: DataBytes | None = None
    """The reply that the costs are for. `None` will do if the run has only one."""
    request_bytes: DataBytes | None = None
    """The request that the costs are for. `None` will do if the run has only one."""
    energy_mj: _Limit = None
    energy_of: Annotated[str, one_of("side", "client", "server")] = "client"
    """The side whose energy counts."""
    handshake_bytes: _Limit = None
    clients: int = Field(default=1, ge=1, le=1_000_000)
    """How many clients connect at once."""
    handshakes_per_s: _Limit = None
    """The least rate that those clients must make together."""
    link: Annotated[_TypedLink, BeforeValidator(_expand_preset)] | None = None
    """The name of a preset, or the link's factors."""
    about: str = ""
    """What captions call this budget."""

    @property
    def conditions(self) -> Conditions | None:
        """The link, as the network study would impair it."""
        if self.link is None:
            return None
        return Conditions(**self.link.model_dump())

    @property
    def cost_limits(self) -> dict[str, float]:
        """The limits that are set on time, energy and size, by the cost's column."""
        costs = {"latency_ms", "ttlb_ms", "energy_mj", "handshake_bytes"}
        return self.model_dump(include=costs, exclude_none=True)

    @property
    def data_sizes(self) -> dict[str, int]:
        """The sizes that are given of the request and the reply, by their column."""
        return self.model_dump(include={"request_bytes", "response_bytes"}, exclude_none=True)

    @property
    def is_about_data(self) -> bool:
        """Whether the budget says anything of the data that follows a handshake."""
        return self.ttlb_ms is not None or bool(self.data_sizes)

    @property
    def energy_prefix(self) -> str:
        """How the summary's columns for the chosen side's energy begin."""
        return "client_energy" if self.energy_of == "client" else "energy"

    @classmethod
    def _key_noun(cls) -> str:
        return "limit"


@cache
def examples() -> dict[str, dict[str, Any]]:
    """Read the example budgets by name, as a user would type them."""
    file = files("pqlab.workflows.choice") / "example_budgets.yml"
    return dict(parse_yaml(file.read_bytes(), file.name))


def read_budget(example: str | None, typed: dict[str, Any]) -> Budget:
    """Check a budget that the user typed.

    Args:
        example: The name of an example budget to start from, or `None`.
        typed: The user's limits, which outrank the example's.
    """
    limits = {}
    if example:
        name = choose("example", example, examples())
        limits = dict(examples()[name])
        limits["about"] = f"the example budget {name} ({limits['about'].lower()})"
    return Budget.check(limits | Budget.check_keys(typed), "the budget")
