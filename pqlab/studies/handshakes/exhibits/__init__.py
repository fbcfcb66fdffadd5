"""The handshake study's tables, figures and sentences."""
