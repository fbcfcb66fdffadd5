"""The statistics that follow from handshake cells, whether they were measured, imported or published."""

import math

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.studies.handshakes.analysis import contrasts, variance
from pqlab.studies.handshakes.analysis.correlation import fit_energy_to_latency
from pqlab.studies.handshakes.analysis.saturation import find_saturation
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.study import table
from pqlab.tls.grid import BASELINES


@table
def correlation(results: HandshakeResults) -> pd.DataFrame:
    """Energy against latency, over all cells and within each concurrency. Energy from a model gets no fit."""
    return correlation_with(results, "energy_mj_per_conn")


@table(if_empty="It needs a suite beside the baseline, at the same concurrency.")
def ratios(results: HandshakeResults) -> pd.DataFrame:
    """Each suite's costs as multiples of the baseline's, which is a classical suite unless one was chosen."""
    baseline = required_baseline(results)
    return results.labelled(contrasts.ratios_to_baseline(results.trials(), baseline), "path", "energy_method")


@table(if_empty="It needs several cells, and enough trials to tell the factors apart.")
def anova(results: HandshakeResults) -> pd.DataFrame:
    """How much of the variance of latency and of RTT each factor explains."""
    terms = variance.anova_of_metrics(results.trials(), logged=["latency_ms"], plain=["rtt_ms"])
    return results.labelled(terms, "source", "path")


@table(if_empty="It needs a throughput, which only pqlab's own client records.")
def saturation(results: HandshakeResults) -> pd.DataFrame:
    """For each suite, the load from which more clients give no more handshakes."""
    return results.labelled(find_saturation(results.trials()), "source", "path")


def correlation_with(results: HandshakeResults, energy_metric: str) -> pd.DataFrame:
    """Fit one of the energies to latency, and label the fit with that energy's source.

    Energy from a model gets no fit, so its rows count no cells and have no numbers.
    """
    cells = results.table("summary")
    if results.has_modelled_energy:
        cells = cells.assign(**{energy_metric: math.nan})
    fitted = fit_energy_to_latency(cells, energy_metric)
    return results.labelled(fitted, "energy_source", "path", "energy_method")


def required_baseline(results: HandshakeResults) -> tuple[str, str]:
    """Find the suite to divide by, and refuse results that have none."""
    baseline = contrasts.find_baseline(results.trials(), results.chosen_baseline)
    if baseline is None:
        suites = " or ".join(" + ".join(suite) for suite in BASELINES)
        raise PqlabError(
            f"{results.name} has no classical baseline to divide by. Measure {suites} too, or choose another "
            "with `--baseline KEM+SIGNATURE`."
        )
    return baseline
