"""Captions and exhibits that suit a run of any TLS study."""
