"""Speaks to the agent directly, without the controller."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pqlab.store.schemas import HOST_TABLES
from pqlab.studies.primitives import schema as primitives_schema
from pqlab.study.recording import parse_rows
from pqlab.tls import schema as tls_schema
from pqlab.tls.handshake_trial import SERVER_NAME
from pqlab.toolchain.cargo import agent_binary

_TLS_FIELDS = (
    "kem",
    "signature",
    "ca_signature",
    "root_signature",
    "ca_pem",
    "certificate_pem",
    "key_pem",
    "compression",
    "resumption",
    "hello_retry",
    "log_keys_pem",
)
_SCHEMAS = {**HOST_TABLES, **tls_schema.TABLES, **primitives_schema.TABLES}


class Agent:
    """One agent process, doing the job that `job` and `fields` describe.

    `command` starts the agent, such as under qemu. `schemas` are the tables of a study that is not about TLS
    or primitives. `raw` holds those of the job's fields that have the name of a parameter here.
    """

    def __init__(self, job, command=None, *, schemas=None, raw=None, **fields):
        self.process = subprocess.Popen(
            command or [agent_binary()], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.tables = {}
        self._schemas = _SCHEMAS | dict(schemas or {})
        self.send(json.dumps({"job": job, "silence_s": 300, **fields, **(raw or {})}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(10)
        self.process.stdout.close()

    def send(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def expect(self, event):
        """Return the fields of the next event of that name, and keep the tables that come before it."""
        for line in self.process.stdout:
            message = json.loads(line)
            if message["event"] == event:
                return message["fields"]
            assert message["event"] != "error", message
            if message["event"] == "table":
                name = message["fields"]["name"]
                text = self.process.stdout.read(message["fields"]["bytes"])
                self.tables[name] = parse_rows(text, self._schemas[name]).to_pandas()
        raise AssertionError(f"the agent ended before '{event}'")

    def fetch(self, name):
        """Wait until the window closes, keep it as `window`, and return one table."""
        self.window = self.expect("done")
        self.send("fetch")
        self.expect("fetched")
        return self.tables[name]

    def peak_memory_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def with_tls_nested(fields):
    """A `serve` or `dial` job's fields, with those of TLS moved under `tls`, where the agent takes them."""
    tls = {name: value for name, value in fields.items() if name in _TLS_FIELDS}
    return {name: value for name, value in fields.items() if name not in tls} | {"tls": tls}


def recording(sensors=None):
    return {"folder": tempfile.gettempdir(), "sensors": sensors}


def issue(signature, command=None, **changes):
    with Agent("issue", command, signature=signature, server_name=SERVER_NAME, **changes) as agent:
        return agent.expect("issued")


class Server(Agent):
    def __init__(
        self, kem, signature, credentials, command=None, timeout_s=60, address="127.0.0.1", **changes
    ):
        keys = {name: credentials[name] for name in ("certificate_pem", "key_pem")}
        fields = with_tls_nested(
            {"kem": kem, "signature": signature, "timeout_s": timeout_s, **keys, **changes}
        )
        super().__init__("serve", command, address=address, port=0, recording=recording(), **fields)
        self.port = self.expect("ready")["port"]
        self.send("start")
        self.expect("started")

    def connections(self):
        self.send("stop")
        return self.fetch("connections")


def dial(port, kem, signature, ca_pem, command=None, **changes):
    return tables_of_dial(port, kem, signature, ca_pem, command, **changes)["attempts"]


def tables_of_dial(port, kem, signature, ca_pem, command=None, **changes):
    fields = {
        "address": "127.0.0.1",
        "server_name": SERVER_NAME,
        "clients": 1,
        "attempts": 2,
        "timeout_s": 60,
    }
    fields |= {"warmup_attempts": 0, "warmup_s": 0, "min_duration_s": 0, "recording": recording()} | changes
    fields = with_tls_nested({"kem": kem, "signature": signature, "ca_pem": ca_pem, **fields})
    with Agent("dial", command, port=port, **fields) as agent:
        agent.expect("ready")
        agent.send("start")
        agent.fetch("attempts")
        return agent.tables


@dataclass
class BothEnds:
    """The rows that a client and its server kept of the same connections."""

    attempts: pd.DataFrame
    connections: pd.DataFrame
    messages: pd.DataFrame | None

    def sizes(self, sender):
        """The mean bytes of each message that `sender` sent."""
        rows = self.messages[self.messages["sender"] == sender]
        return dict(zip(rows["message"], rows["bytes"] / rows["handshakes"], strict=True))


def connect(kem, signature, credentials=None, *, server=None, client=None, **shared):
    """Start a server and dial it. `server` and `client` are the fields of one end, and `shared` those of both.

    The client shows a certificate, and wants timestamps, if the `credentials` have those.
    """
    credentials = credentials or issue(signature)
    of_server = {"kem": kem, "signature": signature, "credentials": credentials}
    of_client = {"kem": kem, "signature": signature, "ca_pem": credentials["ca_pem"]}
    of_client["log_keys_pem"] = credentials.get("log_keys_pem")
    if "client_key_pem" in credentials:
        of_server["ca_pem"] = credentials["ca_pem"]
        of_client["certificate_pem"] = credentials["client_certificate_pem"]
        of_client["key_pem"] = credentials["client_key_pem"]
    with Server(**(of_server | shared | (server or {}))) as serving:
        tables = tables_of_dial(serving.port, **(of_client | shared | (client or {})))
        return BothEnds(tables["attempts"], serving.connections(), tables.get("messages"))
