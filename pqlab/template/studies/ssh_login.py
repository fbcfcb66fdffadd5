"""What does a post-quantum key exchange add to an SSH login?"""

from pqlab.study import CommandStudy, Grid, claim

CLASSICAL = "curve25519-sha256"
HYBRID = "mlkem768x25519-sha256"  # It needs OpenSSH 9.9 or later, at both ends.


class SshLogin(CommandStudy):
    title = "SSH logins"

    class Parameters(CommandStudy.Parameters):
        kex: Grid[str] = [CLASSICAL, HYBRID]

    def command(self, lab, cell):
        options = ["-oBatchMode=yes", "-oControlPath=none", f"-oKexAlgorithms={cell['kex']}"]
        return ["ssh", *options, *lab.server_login, "true"]


@claim("ML-KEM adds at most 10% to a login", metric="latency_ms", scale="ratio", at_most=1.1)
def hybrid_is_cheap(cells, metric):
    """Hybrid latency ÷ classical latency."""
    means = cells.set_index("kex")[metric]
    return means[HYBRID] / means[CLASSICAL]
