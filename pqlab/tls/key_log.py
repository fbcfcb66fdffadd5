"""The type of the parameter `key_log`, which is on or off."""

from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from pqlab.store.format import KEY_LOG


def _on_or_off(typed: Any) -> bool:
    """Read `key_log`. Other programs take a file's name there, so a refusal says where the file goes."""
    try:
        return TypeAdapter(bool).validate_python(typed)
    except ValidationError:
        raise ValueError(
            f"write `key_log=true` or `key_log=false`. The secrets go into {KEY_LOG} in the run's folder."
        ) from None


KeyLog = Annotated[bool, BeforeValidator(_on_or_off)]
