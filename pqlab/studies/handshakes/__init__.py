"""The handshake study: every suite at every concurrency, after Hoque and Aydeger."""
