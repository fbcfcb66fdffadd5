"""The network study: handshakes over a link with delay, loss, a rate limit or small packets."""
