"""The size of the server's reply in a run, beside that in public packet captures."""

import pandas as pd

from pqlab.exhibits.outside_checks import OutsideCheck
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import number, suite_name
from pqlab.tls.run_setup import describe_options

CAPTURED_FLIGHT_BYTES = {
    "ECDSA-P-256": {"X25519": 631, "ML-KEM-512": 1366},
    "Falcon-512": {"X25519": 2618, "ML-KEM-512": 3354},
    "ML-DSA-44": {"X25519": 6582, "ML-KEM-512": 7319},
    "SPHINCS+-SHA2-128f-simple": {"X25519": 34663, "ML-KEM-512": 35399},
}
"""The median TLS bytes of the server's flight, by signature and key exchange, in the captures that Hoque published
(GitHub: SanzidaH/Post-Quantum-TLS-Traffic-Captures-for-O-RAN)."""

# Two certificates differ by about this much in their names and extensions.
_TOLERANCE_BYTES = 50


def outside_checks(run: HandshakeRun) -> list[OutsideCheck]:
    """Check the captured suites that the run has. The row shows the one that is furthest from its capture."""
    is_plain = not describe_options(run.record.parameters)
    if not is_plain or run.harness.server_stack != "agent" or run.harness.write_per_record:
        return []
    captured = pd.DataFrame(CAPTURED_FLIGHT_BYTES).stack().rename_axis(["kem", "signature"])
    measured = run.table("summary").groupby(["kem", "signature"])["bytes_received"].median()
    sizes = pd.DataFrame({"theirs": captured, "ours": measured}).dropna()
    if sizes.empty:
        return []
    gaps = (sizes["ours"] - sizes["theirs"]).abs()
    furthest = gaps.idxmax()
    quantity = f"Bytes that the server sends with {suite_name(*furthest)}"
    if len(sizes) > 1:
        quantity += f", the worst match of {len(sizes)} suites"
    check = OutsideCheck(
        quantity=quantity,
        source="Hoque's captures",
        theirs=number(sizes.loc[furthest, "theirs"]),
        ours=number(sizes.loc[furthest, "ours"]),
        tolerance=str(_TOLERANCE_BYTES),
        agrees=bool(gaps.max() <= _TOLERANCE_BYTES),
    )
    return [check]
