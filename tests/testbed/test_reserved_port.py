"""A reserved port waits for its server, whatever else opens sockets meanwhile."""

import socket

import pytest

from pqlab.testbed.ports import reserved_port


def test_a_reserved_port_refuses_connections_until_its_server_listens():
    address = ("127.0.0.1", reserved_port())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
    with socket.create_server(address), socket.create_connection(address) as client:
        assert client.getpeername() == address


def test_the_kernel_gives_a_reserved_port_to_nobody_else():
    # Without the reservation, dozens of these ports would repeat.
    ports = [reserved_port() for _ in range(1000)]
    assert len(set(ports)) == len(ports)
