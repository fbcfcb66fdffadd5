"""The handshake study's sentences. Each is built from the data, so it stays true on anyone's."""
