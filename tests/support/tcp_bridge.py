"""A ProxyCommand that joins its standard input and output to a TCP port: `python tcp_bridge.py ADDRESS PORT`."""

import os
import select
import socket
import sys


def bridge(address, port):
    with socket.create_connection((address, int(port))) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            readable, _, _ = select.select([sys.stdin, connection], [], [])
            data = os.read(readable[0].fileno(), 65536)
            if not data:
                return
            if readable[0] is connection:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            else:
                connection.sendall(data)


if __name__ == "__main__":
    bridge(*sys.argv[1:])
