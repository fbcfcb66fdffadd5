"""The 5G user plane: what it adds to a handshake, where that time goes, and where packets are dropped."""
