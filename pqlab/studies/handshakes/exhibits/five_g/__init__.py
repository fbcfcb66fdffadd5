"""Exhibits that explain what a 5G path adds to a handshake."""
