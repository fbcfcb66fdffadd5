"""The load study: the highest rate of handshakes that keeps a latency limit."""
