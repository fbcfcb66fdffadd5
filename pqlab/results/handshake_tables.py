"""The tables that follow from handshake cells, whether measured or published."""

import re

import pandas as pd

from pqlab.analysis import contrasts, fits, saturation
from pqlab.analysis.summary import CELL, PUBLISHED_METRICS
from pqlab.errors import PqlabError
from pqlab.results.base import Results, TableMakers


class HandshakeTables(Results):
    def headline(self) -> pd.DataFrame:
        """All the summary's columns would fill 800 lines."""
        summary = self.table("summary")
        main = {
            *CELL,
            "attempted",
            "completed",
            *PUBLISHED_METRICS,
            "handshakes_per_s",
            "server_cpu_ms_per_conn",
        }
        main |= {
            "energy_above_idle_mj_per_conn",
            "throttled_trials",
            "source",
            "path",
            "handshake",
            "harness",
            "client_energy_source",
        }
        main |= {f"energy_{label}" for label in ("source", "method", "covers", "note")}
        if "dropped_packets" in summary:
            main |= {"ran", "dropped_packets", "dropped_at"}
        return summary[[name for name in summary if re.sub("_ci_(low|high)$", "", name) in main]]

    def _statistics(self) -> TableMakers:
        return {
            "correlation": lambda: self._correlation("energy_mj_per_conn"),
            "ratios": lambda: self._labelled(self._ratios(), "path", "energy_method"),
            "anova": lambda: self._labelled(self._anova(), "source", "path"),
            "saturation": lambda: self._labelled(saturation.saturation(self.trials()), "source", "path"),
        }

    def _anova(self) -> pd.DataFrame:
        return fits.anova_of_metrics(self.trials(), logged=["latency_ms"], plain=["rtt_ms"])

    def _correlation(self, energy: str) -> pd.DataFrame:
        fitted = fits.correlation(self.table("summary"), energy)
        return self._labelled(fitted, "energy_source", "path", "energy_method")

    def _ratios(self) -> pd.DataFrame:
        if (baseline := contrasts.find_baseline(self.trials())) is None:
            suites = " or ".join(" + ".join(suite) for suite in contrasts.BASELINES)
            raise PqlabError(f"{self.name} has no classical baseline to divide by. Measure {suites} too.")
        return contrasts.ratios_to_baseline(self.trials(), baseline)
