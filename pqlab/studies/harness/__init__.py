"""The harness study: how the way of measuring changes a handshake's latency."""
