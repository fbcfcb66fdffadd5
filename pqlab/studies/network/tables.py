"""The tables of a run of the network study."""

from pqlab.tls.tables import drops, first_attempts, forwarders, forwarding, signal

ADOPTED = (drops, first_attempts, forwarders, forwarding, signal)
"""Tables that are defined elsewhere. Importing them here makes them this study's."""
