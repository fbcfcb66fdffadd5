"""Long trials do not run out of ports. Loopback hides that fault, so this crosses a veth pair."""

import subprocess
import sys

import pytest
from support.agent import Server, dial, issue
from support.commands import wait_until
from support.labs import require_user_namespaces

from pqlab.testbed.namespaces import ADDRESSES, linked_stacks
from pqlab.toolchain.cargo import agent_binary

CLIENT_ADDRESS = ADDRESSES["client"]
SERVER_ADDRESS = ADDRESSES["server"]
PORTS = 100

_CLOSE_FIRST = f"""
import socket, sys
for _ in range({2 * PORTS}):
    socket.create_connection(("{SERVER_ADDRESS}", int(sys.argv[1]))).close()
"""


@pytest.mark.parametrize("source", [None, CLIENT_ADDRESS], ids=["unbound", "bound as to a tunnel"])
def test_a_client_makes_many_times_more_connections_than_it_has_ports(source):
    require_user_namespaces()
    with linked_stacks() as stacks:
        client = stacks["client"]
        server = stacks["server"]
        limits = f"cd /proc/sys/net/ipv4 && echo 0 >tcp_tw_reuse && echo 40000 {39999 + PORTS} >ip_local_port_range"
        subprocess.run([*client.enter, "sh", "-c", limits], check=True)

        suite = ("X25519", "ECDSA-P-256")
        credentials = issue("ECDSA-P-256")
        with Server(*suite, credentials, [*server.enter, agent_binary()], address=SERVER_ADDRESS) as agent:

            def outcomes(**load):
                ends = {
                    "command": [*client.enter, agent_binary()],
                    "address": SERVER_ADDRESS,
                    "source": source,
                }
                return list(dial(agent.port, *suite, credentials["ca_pem"], **ends, **load)["outcome"])

            wait_until(lambda: outcomes() == ["ok"] * 2, "the link is up")
            assert outcomes(clients=4, attempts=10 * PORTS) == ["ok"] * 40 * PORTS
            # The control: a client that closes first does run out here.
            naive = subprocess.run(
                [*client.enter, sys.executable, "-c", _CLOSE_FIRST, str(agent.port)], capture_output=True
            )
            assert b"Cannot assign requested address" in naive.stderr
