"""The handshake study's tables."""
