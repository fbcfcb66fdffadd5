"""The finding on whether larger handshakes miss more deadlines when packets are lost."""

import math

import pandas as pd

from pqlab.analysis.claims import claims_for
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.verdicts import judge
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.analysis import deadlines
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.deadlines import MEAN_ON_TIME, NOTABLE_GAP_POINTS
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import Row
from pqlab.studies.network.run import NetworkRun
from pqlab.text.formatting import estimate, listed, paragraph, suite_name
from pqlab.tls.analysis.summary import is_of_suite

_CLAIM = "size-hurts-reliability"
_MOST_LOSSES_NAMED = 3


def loss_finding(numbers: Numbers, run: NetworkRun) -> Finding | None:
    """Say by how much the smallest suite leads the largest in the share on time, over all deadlines and losses.

    The number and its interval are those of the claim on reliability. `None` means that the run has no two suites
    under loss.
    """
    trials = run.claim_rows()
    (claim,) = [claim for claim in claims_for(run.study) if claim.name == _CLAIM]
    lead = judge(claim, trials, CELL).number
    if math.isnan(lead.value):
        return None
    gap = lead.columns("lead_points")
    points = numbers.note("lead on time", estimate(gap, "lead_points", decimals=1))

    swept = trials[trials[MEAN_ON_TIME].notna()]
    sizes = deadlines.sizes_by_suite(swept)
    smallest = swept[is_of_suite(swept, sizes.idxmin())]
    largest = swept[is_of_suite(swept, sizes.idxmax())]
    summary = _summary(lead, smallest, largest)
    lossless_lead_points = _lossless_share(smallest) - _lossless_share(largest)
    headline, meaning = _conclusion(gap, deadlines.gaps_by_deadline(trials), lossless_lead_points)

    first = swept.iloc[0].to_dict()
    deadlines_ms = deadlines.deadlines_ms(first)
    averaged_losses = list(deadlines.size_gaps_by_loss(trials, [MEAN_ON_TIME]).index)
    link = [
        f"{_losses(averaged_losses)} of the packets lost each way",
        f"a round trip of {2 * first['delay_ms']:g} ms",
    ]
    if first["concurrency"] > 1:
        link.append(f"{first['concurrency']} clients at once")
    measured = (
        f"With {listed(link)}, "
        f"we counted the attempts that met each deadline from {deadlines_ms[0]:,g} to {deadlines_ms[-1]:,g} ms. "
        f"We averaged the share on time over deadlines and losses. The smallest suite was "
        f"{_described(smallest)}, and the largest {_described(largest)}. The smallest one's lead was {points} "
        "percentage points."
    )
    cells = views.by_loss(run)
    evidence = paragraph(
        Basis.of(run, cells["trials"]).added_to(measured),
        _without_loss(lossless_lead_points),
        captions.options_note(cells),
    )
    return Finding(headline, summary, meaning, evidence)


def _summary(lead: Estimate, smallest: pd.DataFrame, largest: pd.DataFrame) -> str:
    """Word the difference from the side of the largest suite, so that its value has no minus sign."""
    direction = "less"
    if lead.value < 0:
        direction = "more"
        lead = Estimate(-lead.value, -lead.high, -lead.low)
    points = estimate(lead.columns("points"), "points", decimals=1)
    doubt = "" if lead.low > 0 else ", which may be chance"
    return (
        f"With emulated packet loss, handshakes of {_kilobytes(largest)} met their deadlines {direction} often than "
        f"those of {_kilobytes(smallest)}, by {points} percentage points on average{doubt}."
    )


def _conclusion(gap: Row, gaps_by_deadline: pd.Series, lossless_lead_points: float) -> tuple[str, str]:
    """Choose the headline and the meaning."""
    side = side_of(gap, "lead_points", 0)
    if side is Side.ABOVE:
        cause = (
            "A larger handshake has more packets to lose, and must wait until each lost one is sent again."
        )
        if lossless_lead_points >= NOTABLE_GAP_POINTS:
            cause = "It also missed more without loss, so lost packets are not the only cause."
        return "Under loss, the largest handshake missed more deadlines", cause
    if side is Side.BELOW:
        return (
            "Under loss, the largest handshake missed fewer deadlines",
            "A larger handshake has more packets to lose, yet here it was on time more often than the smallest.",
        )
    is_small_on_average = (
        side_of(gap, "lead_points", NOTABLE_GAP_POINTS) is Side.BELOW
        and side_of(gap, "lead_points", -NOTABLE_GAP_POINTS) is Side.ABOVE
    )
    if not is_small_on_average:
        return (
            "Whether size costs deadlines under loss is undecided",
            "A larger handshake has more packets to lose, but our attempts are too few to show whether it is late "
            "more often.",
        )
    if gaps_by_deadline.abs().max() >= NOTABLE_GAP_POINTS:
        return (
            "Under loss, size mattered little on average",
            f"The smallest and the largest handshake were within {NOTABLE_GAP_POINTS} percentage points of each "
            "other on average, but a single deadline may set them further apart.",
        )
    return (
        "Under loss, size made little difference to deadlines",
        f"A larger handshake has more packets to lose, yet its share on time stayed within {NOTABLE_GAP_POINTS} "
        "percentage points of the smallest one's.",
    )


def _lossless_share(of_suite: pd.DataFrame) -> float:
    return float(of_suite.loc[of_suite["loss_percent"] == 0, MEAN_ON_TIME].mean())


def _without_loss(lead_points: float) -> str:
    """Give the same difference on the lossless link, where only computation or a round trip can cause one."""
    if math.isnan(lead_points):
        return "The suites also differ in computation, and we have no lossless link to tell the two causes apart."
    return f"Without loss it was {estimate({'lead': lead_points}, 'lead', decimals=1)} points."


def _losses(losses_percent: list[float]) -> str:
    percents = [f"{loss:g}%" for loss in sorted(losses_percent)]
    if len(percents) > _MOST_LOSSES_NAMED:
        return f"{percents[0]} to {percents[-1]}"
    return listed(percents)


def _kilobytes(of_suite: pd.DataFrame) -> str:
    return f"{of_suite['handshake_bytes'].mean() / 1e3:.1f} kB"


def _described(of_suite: pd.DataFrame) -> str:
    first = of_suite.iloc[0]
    return f"{suite_name(first['kem'], first['signature'])} ({_kilobytes(of_suite)})"
