"""Advice on a wrong value in a testbed file, and on a key that is misplaced or is another tool's."""

from typing import ClassVar

from pydantic_core import ErrorDetails

from pqlab.typed_input import TypedModel, fold_key

SSH_EXAMPLE = "`ssh: pi@pi-a.local:2222`"

_IN_SSH = f"How pqlab logs in goes under a host's `ssh`, as in {SSH_EXAMPLE}."
_IN_SSH_CONFIG = "Set that in ~/.ssh/config, and write the alias under the host's `ssh`."
_KEYS_BY_ADVICE = {
    _IN_SSH: (
        "host",
        "hostname",
        "host_name",
        "user",
        "username",
        "login",
        "alias",
        "ssh_host",
        "ssh_user",
        "ssh_port",
    ),
    f"{_IN_SSH} Where the server listens is its `address`.": ("ip", "ip_address", "addr"),
    _IN_SSH_CONFIG: (
        "key",
        "key_file",
        "ssh_key",
        "identity_file",
        "identityfile",
        "jump",
        "proxy_jump",
        "proxyjump",
    ),
    "pqlab logs in with a key, never a password. Install yours with `ssh-copy-id`.": (
        "password",
        "pass",
        "passwd",
    ),
    "Write it as `dnn`, under `five_g`.": ("apn",),
    "Write it as `mcc` and `mnc`, under `five_g`.": ("plmn", "plmn_id"),
    "The section is called `five_g`.": ("5g", "5_g"),
    "A host's sensor goes under its `power`.": ("sensor", "meter"),
    "List each machine under `hosts`, and give it this as its `role`.": (
        "client",
        "clients",
        "server",
        "core",
        "gnb",
    ),
}
# By pydantic's name for the error. No value is quoted, since it may hold a password.
_ADVICE_BY_PROBLEM = {
    "int_parsing": "write a whole number, in decimal digits alone.",
    "int_parsing_size": "write a smaller number.",
    "int_type": "write one whole number.",
    "float_parsing": "write a number without a unit, such as 2.5.",
    "float_type": "write one number.",
    "finite_number": "write an ordinary number, such as 2.5.",
    "bool_parsing": "write true or false.",
    "bool_type": "write true or false.",
    "string_type": "write plain text here, in quotes if it has brackets, braces or a colon.",
    "string_unicode": "this holds a character that is not valid. Type it again.",
    "string_too_short": "this is empty. Give it a value.",
    "string_too_long": "write at most {max_length:,} characters.",
    "too_long": "list at most {max_length}.",
    "greater_than": "write a number above {gt:,g}.",
    "greater_than_equal": "write a number of at least {ge:,g}.",
    "less_than": "write a number below {lt:,.0f}.",
    "less_than_equal": "write a number of at most {le:,.0f}.",
}
# Each is one level's own key, and would be a poor guess at what was meant on another.
_TOO_COMMON = ("name", "source", "version")


class Section(TypedModel):
    """The keys of a testbed file at one level."""

    place: ClassVar[str]
    """Where they stand, such as "under `five_g`"."""

    @classmethod
    def _explain_problem(cls, problem: ErrorDetails) -> str:
        advice = _ADVICE_BY_PROBLEM.get(problem["type"])
        if advice is None:
            return super()._explain_problem(problem)
        return advice.format(**problem.get("ctx", {}))

    @classmethod
    def _explain_unknown_key(cls, key: str) -> str:
        field = fold_key(key)
        # At the top, `host` is a slip for `hosts`.
        if f"{field}s" in cls.model_fields:
            return super()._explain_unknown_key(key)
        places = [section.place for section in Section.__subclasses__() if field in section.model_fields]
        if places and field not in _TOO_COMMON:
            return f"'{key}' belongs {' or '.join(places)}. Move it there, and mind the indentation."
        for advice, fields in _KEYS_BY_ADVICE.items():
            if field in fields:
                return f"unknown key '{key}'. {advice}"
        if field == "name":
            return f"unknown key '{key}'. A host is named by its own key under `hosts`. Remove it."
        return super()._explain_unknown_key(key)
