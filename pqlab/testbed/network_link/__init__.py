"""The network link between a client and the server: its interfaces, a short probe, and what to warn of."""
