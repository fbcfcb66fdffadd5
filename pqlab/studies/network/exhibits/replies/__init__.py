"""The exhibits on connections with data: where the suite matters, and which remedy helps most."""
