"""A free port for a server that cannot choose one for itself."""

import socket


def reserved_port() -> int:
    """Reserve a free port of 127.0.0.1 for a minute, by leaving it in TCP's state TIME-WAIT.

    A port that is merely free may go to any new connection before the server binds it. The kernel skips
    a port in TIME-WAIT, while a server that sets SO_REUSEADDR, as sshd does, may still bind it.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            accepted, _ = listener.accept()
            accepted.close()  # The end that closes first is the one that stays in TIME-WAIT.
    return int(address[1])
