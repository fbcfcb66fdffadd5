"""OpenSSL's and OQS-BoringSSL's command-line tools: finding them on a host, and how to call them."""

from pqlab.tls.tools.base import Call, Tool
from pqlab.tls.tools.bssl import Bssl
from pqlab.tls.tools.openssl import OpenSsl

__all__ = ["TOOLS", "Bssl", "Call", "OpenSsl", "Tool"]

TOOLS: dict[str, type[OpenSsl | Bssl]] = {"openssl": OpenSsl, "bssl": Bssl}
"""The tool of each stack other than the agent."""
