"""What a deployment needs of a suite, as the user types it."""

from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pqlab.errors import choose
from pqlab.testbed.impairment.conditions import PRESETS
from pqlab.typed_input import TypedModel, one_of, parse_yaml

_Limit = Annotated[float, Field(gt=0)] | None
_Amount = Annotated[float, Field(ge=0)]


class _Link(TypedModel):
    delay_ms: _Amount = 0
    jitter_ms: _Amount = 0
    loss_percent: Annotated[_Amount, Field(lt=100)] = 0
    burst_packets: _Amount = 0
    rate_kbit_s: _Amount = 0
    uplink_kbit_s: _Amount = 0
    mtu: int = Field(default=1500, ge=160)


def _preset_or_link(typed: Any) -> Any:
    return asdict(PRESETS[choose("link", typed, PRESETS)]) if isinstance(typed, str) else typed


class Budget(TypedModel):
    level: int = Field(default=1, ge=0, le=5)
    classical_signature: bool = False
    latency_ms: _Limit = None
    energy_mj: _Limit = None
    energy_of: Annotated[str, one_of("side", "client", "server")] = "client"
    handshake_bytes: _Limit = None
    clients: int = Field(default=1, ge=1)
    handshakes_per_s: _Limit = None
    link: Annotated[_Link, BeforeValidator(_preset_or_link)] | None = None
    about: str = ""

    @classmethod
    def _key_noun(cls) -> str:
        return "limit"


@cache
def examples() -> dict[str, dict[str, Any]]:
    file = files("pqlab.workflows.choice") / "example_budgets.yml"
    return dict(parse_yaml(file.read_bytes(), file.name))


def read_budget(example: str | None, typed: dict[str, Any]) -> dict[str, Any]:
    """What is typed changes the example, if one is named."""
    base = {}
    if example:
        name = choose("example", example, examples())
        base = examples()[name] | {
            "about": f"the example budget {name} ({examples()[name]['about'].lower()})"
        }
    return Budget.check(base | Budget.check_keys(typed), "the budget").model_dump()
