"""The paragraphs on what Hoque and Aydeger's tables show by themselves."""

import pandas as pd

from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.analysis import published_findings
from pqlab.studies.handshakes.exhibits.prose.sentences import energy_correlation, shares_of_variance
from pqlab.studies.handshakes.imported import ImportedHandshakes
from pqlab.studies.handshakes.published import PublishedHandshakes, require_hoques_figures
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.study import Text, exhibit
from pqlab.text.formatting import number

_CLASSICAL_SUITE = ("P-256", "ECDSA-P-256")
_LATTICE_SUITE = ("ML-KEM-512", "ML-DSA-44")
_IDLE_PI_W = "1.9 to 2.5 W"  # The rail sums in public `vcgencmd pmic_read_adc` captures of idle boards.


@exhibit
def published_text(published: PublishedHandshakes | ImportedHandshakes) -> Text:
    """Describe what follows from Hoque and Aydeger's own tables, without any measurement.

    Args:
        published: `pqlab.load("hoque2026")`, or an import of the same table.
    """
    require_hoques_figures(published, "published_text")
    numbers = Numbers()
    cells = published.table("summary")
    paragraphs = {
        "factors": _factors(numbers, published),
        "fit": energy_correlation(numbers, "published", published),
        "queue": _queue(numbers, cells),
        "arithmetic": _arithmetic(numbers, cells),
    }
    return Text("published", paragraphs, numbers)


def _factors(numbers: Numbers, published: HandshakeResults) -> str:
    shares = published.table("anova").set_index(["metric", "term"])["eta_squared"]
    rtt_share = numbers.note("rtt signature share", f"{shares['rtt_ms', 'signature']:.1%}")
    return (
        f"{shares_of_variance(numbers, 'published', published)} The signature also accounts for {rtt_share} of "
        "the variance of the RTT, which the text describes as independent of the scheme."
    )


def _queue(numbers: Numbers, cells: pd.DataFrame) -> str:
    per_client = published_findings.latency_per_client(cells, _CLASSICAL_SUITE)
    lowest_ms = numbers.note("per client low", number(per_client.lowest_ms))
    highest_ms = numbers.note("per client high", number(per_client.highest_ms))
    return (
        f"For {' + '.join(_CLASSICAL_SUITE)}, latency ÷ C stays between {lowest_ms} and {highest_ms} ms from "
        f"{per_client.fewest_clients} to {per_client.most_clients} clients while the server's CPU use is at most "
        f"{per_client.highest_cpu_percent:g}%, and a lone client takes {per_client.alone_ms:g} ms. A server that "
        "takes one connection at a time would give this shape. That is a hypothesis, which the tables cannot "
        "settle."
    )


def _arithmetic(numbers: Numbers, cells: pd.DataFrame) -> str:
    energy = published_findings.implied_energy(cells, _LATTICE_SUITE)
    implied_mj = numbers.note("implied energy", number(energy.implied_mj, 2))
    lowest_w, highest_w = published_findings.one_client_power_w(cells)
    return (
        f"For {' + '.join(_LATTICE_SUITE)} with {energy.clients} clients, power × latency ÷ C "
        f"comes to {implied_mj} mJ, where the table prints {energy.printed_mj:g} mJ. "
        f"With one client the server draws {lowest_w:.1f} to {highest_w:.1f} W, less "
        f"than the {_IDLE_PI_W} to which the rails of an idle Pi 5 add up in public captures. The paper does "
        "not say which rails it summed, so absolute watts may not compare."
    )
