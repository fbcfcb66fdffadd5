"""One trial of TLS handshakes: its certificates, its load, measuring it, and rehearsing it."""

from pqlab.tls.handshake_trial.credentials import CLIENT_NAME, SERVER_NAME, Credentials, issue_credentials
from pqlab.tls.handshake_trial.measuring import Shaping, measure_alive, measure_handshakes
from pqlab.tls.handshake_trial.rehearsal import Rehearsal, rows_of, try_suite
from pqlab.tls.handshake_trial.workload import Arrivals, Load, share_out

__all__ = [
    "CLIENT_NAME",
    "SERVER_NAME",
    "Arrivals",
    "Credentials",
    "Load",
    "Rehearsal",
    "Shaping",
    "issue_credentials",
    "measure_alive",
    "measure_handshakes",
    "rows_of",
    "share_out",
    "try_suite",
]
