"""Every job refuses a key that it does not know, at any depth, so a misspelt setting never goes unnoticed."""

import re

import pytest
from support.agent import Agent

LOOPBACK = "127.0.0.1"
NOWHERE = "/no/such/folder"

TUNNEL = {"name": "none", "index": 1, "address": LOOPBACK, "prefix_length": 8}
RECORDING = {"folder": NOWHERE, "sensors": {"rails": []}, "user_plane": {"tunnel": TUNNEL}}
TLS = {"kem": "X25519", "signature": "ECDSA-P-256"}
RECIPE = {"path": "false", "arguments": [], "environment": {}, "files": {}}
ENDPOINT = {
    "address": LOOPBACK,
    "port": 0,
    "tls": TLS,
    "writing": {"nagle": False},
    "exchange": {"request_bytes": 1, "response_bytes": 1},
    "timeout_s": 1,
}
LOOP = {"attempts": 1, "warmup_attempts": 0, "min_duration_s": 0}
ROUTE = {"listen": f"{LOOPBACK}:0", "connect": f"{LOOPBACK}:0"}
REQUEST = dict.fromkeys(["route", "caller", "callee", "operation", "method", "path", "body"], "")
PROGRAM = {
    **dict.fromkeys(["part", "pod", "file", "input"], ""),
    "arguments": [],
    "environment": {},
    "ready_words": [],
    "may_make_tunnels": False,
}
PROBE = {"exchanges": 1, "message_bytes": 1, "gap_s": 0, "budget_s": 1, "timeout_s": 1}

# Each has one of every nested struct.
JOBS = [
    {"job": "describe", "folder": NOWHERE},
    {"job": "probe_steal", "duration_s": 0},
    {"job": "issue", "signature": "ECDSA-P-256", "server_name": "a.test"},
    {
        "job": "serve",
        **ENDPOINT,
        "program": {"recipe": RECIPE, "append_public_key": False},
        "recording": RECORDING,
    },
    {
        "job": "dial",
        **ENDPOINT,
        **LOOP,
        "server_name": "a.test",
        "clients": 1,
        "arrivals": {"rate_per_s": 1, "poisson": False, "seed": 1, "phase": 0},
        "program": {"dialect": "agent", "recipe": RECIPE, "names": {}},
        "recording": RECORDING,
    },
    {"job": "idle", "recording": RECORDING},
    {"job": "command", "command": ["true"], **LOOP, "timeout_s": 1, "recording": RECORDING},
    {
        "job": "relay",
        "peer": LOOPBACK,
        "port": 0,
        **dict.fromkeys(["link", "detour_in", "detour_out"], "none"),
        "impairment": dict.fromkeys(
            ["delay_ms", "jitter_ms", "rate_kbit_s", "good_to_bad", "bad_to_good"], 0
        ),
        "seed": 1,
    },
    {
        "job": "primitives",
        "task": "measure",
        "algorithm": "X25519",
        "steps": [
            {"operation": "keygen", "loop": "samples", "count": 1, "time_cap_s": 1},
            {"operation": "keygen", "loop": "batches", "size": 1, "duration_s": 0},
            {"operation": "keygen", "loop": "sustained", "threads": 1, "duration_s": 0},
        ],
        "recording": RECORDING,
    },
    {"job": "primitives", "task": "rehearse", "algorithms": ["none"]},
    {"job": "primitives", "task": "cross_check", "algorithms": [], "recording": RECORDING},
    {"job": "list_interfaces", "towards": {"address": LOOPBACK}},
    {"job": "answer_probe", "address": LOOPBACK, "port": 0, "plan": PROBE},
    {"job": "send_probe", "server": {"address": LOOPBACK}, "port": 0, "plan": PROBE},
    {"job": "initial_window", "peers": [{"address": LOOPBACK, "interface": "none"}], "segments": 1},
    {"job": "survey"},
    {"job": "route", "destination": LOOPBACK},
    {"job": "time_forwarding", "folder": NOWHERE},
    {"job": "enrol", "signature": "none", "ca_signature": "none", "names": {"nrf": {"start": 0, "end": 1}}},
    {
        "job": "sidecar",
        "settings": {
            "tls": TLS,
            "routes": [
                ROUTE | {"side": "client", "peer": "nrf"},
                ROUTE | {"side": "server", "allow": [], "sctp": {"most_streams": 1}},
            ],
            "timeout_s": 1,
            "most_connections": 1,
        },
    },
    {
        "job": "launch",
        "folder": NOWHERE,
        "files": {},
        "stages": [[{"name": "a", "file": "false", "arguments": [], "listens_at": f"{LOOPBACK}:0"}]],
        "patience_s": 1,
    },
    {"job": "wrapper", "service": "kem", "listen": f"{LOOPBACK}:0"},
    {
        "job": "pods",
        "files": {},
        "pods": [{"name": "a", "address": LOOPBACK, "is_in_core": True}],
        "host_lines": "",
        "delay_s": 0,
        "database": {"pods": [], "port": 0, "connect": f"{LOOPBACK}:0"},
        "stages": [[PROGRAM]],
        "patience_s": 1,
        "warm_up": {"program": PROGRAM, "ues": 1},
        "waves": [],
        "final_words": [],
        "recording": RECORDING,
    },
    {
        "job": "drive",
        **{
            name: [REQUEST | {"statuses": []}]
            for name in ("setup", "queries", "requests", "farewells", "holds")
        },
        "patience_s": 1,
        "count": 1,
        "fresh": False,
        "timeout_s": 1,
        "tokens": {},
        "recording": RECORDING,
        # Last, because its settings are checked as soon as they are read.
        "routes": {
            "nrf": {"connect": f"{LOOPBACK}:0", "https": {"kem": "X25519", "ca_pem": "", "name": "nrf"}}
        },
    },
]
# Fields whose keys the controller chooses.
MAPPINGS = {"environment", "files", "names", "tokens", "routes"}


def misspellings(value, field=None):
    """Yield a copy of `value` for each struct in it, with one unknown key in that struct."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            for changed in misspellings(item):
                yield [*value[:index], changed, *value[index + 1 :]]
    if isinstance(value, dict):
        if field not in MAPPINGS:
            yield {"misspelt": 1} | value
        for key, item in value.items():
            for changed in misspellings(item, key):
                yield value | {key: changed}


def refusal_of(job):
    with Agent(job["job"], raw=job) as agent:
        agent.process.stdin.close()  # A job that was wrongly accepted then ends, instead of waiting.
        return agent.expect("error")["message"]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.get("task", job["job"]))
def test_an_unknown_key_is_refused_wherever_it_is(job):
    for misspelt in misspellings(job):
        assert "unknown field `misspelt`" in refusal_of(misspelt), misspelt


def test_no_job_is_missing_from_this_file():
    _, _, known = refusal_of({"job": "misspelt"}).partition("expected one of")
    assert set(re.findall(r"`(\w+)`", known)) == {job["job"] for job in JOBS}


@pytest.mark.parametrize("power", ["wattmeter", {"command": []}, {"command": ["true"], "name": "USB meter"}])
def test_a_power_sensor_that_makes_no_sense_is_refused(power):
    recording = {"folder": NOWHERE, "sensors": {"power": power, "rails": []}}
    assert "the job is not valid" in refusal_of({"job": "idle", "recording": recording})
