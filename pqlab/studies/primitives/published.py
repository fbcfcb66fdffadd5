"""Abbasi's tables of primitives. They have no samples, so they get no measurement intervals."""

import pandas as pd

from pqlab.results.base import TableMakers
from pqlab.studies.primitives.results import PrimitiveTables
from pqlab.study import Published

_HOSTS = {"server": "E1", "laptop": "E2", "device": "E3"}
_OPERATIONS = {"encrypt": "encaps", "decrypt": "decaps"}
_KYBER = "CRYSTALS-Kyber"
# Table 9's rows that are not in Table 4. RSA encryption has no place in TLS 1.3, and so none in the catalogue.
_CLASSICAL = pd.DataFrame(
    [
        ("RSA-3072", "kem", None),
        ("ECDSA P-384", "signature", "ECDSA-P-384"),
        ("RSA-3072 (Sig)", "signature", "RSA-3072"),
    ],
    columns=["algorithm", "kind", "compared_with"],
)


class PublishedPrimitives(PrimitiveTables, Published):
    def under_our_names(self, table: str) -> pd.DataFrame:
        """A table whose `algorithm` is the catalogue's set that each row is set beside, where there is one."""
        rows = self.table(table)
        own = rows["algorithm"] + rows["nist_level"].map(" (level {:.0f})".format, na_action="ignore").fillna(
            " (encryption)"
        )
        return rows.assign(published_as=rows["algorithm"], algorithm=rows["compared_with"].fillna(own))

    def trials(self) -> pd.DataFrame:
        classical = self.under_our_names("classical")
        rows = pd.concat(
            [self.under_our_names("summary"), classical[classical["nist_level"].isna()]], ignore_index=True
        )
        return rows.assign(repetition=1, implementation=self.published.setup["libraries"])

    def claim_rows(self) -> pd.DataFrame:
        others = (self.under_our_names(name) for name in ("sizes", "memory", "batches"))
        rows = pd.concat([self.trials(), *others], ignore_index=True)
        return rows.assign(repetition=1, memory_kb=rows["peak_rss_kb"])

    def setup(self) -> dict[str, str]:
        assumed = "each row is set beside today's parameter set of its scheme and level; see `parameter_sets`"
        return self.published.setup | {"assumptions": assumed, "source": self.published.citation}

    def provenance(self) -> str:
        setup = self.published.setup
        return f"Published by {self.published.authors} ({setup['hosts']}; {setup['libraries']}), without intervals."

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "sizes": lambda: self._identified(self._read("sizes")),
            "classical": self._classical,
            "memory": lambda: self._identified(
                _by_host(self._read("peak_rss"), "kb", "peak_rss_kb", "sd_kb").assign(nist_level=3)
            ),
            "batches": self._batches,
            "parameter_sets": lambda: self._read("parameter_sets"),
        }

    def _read(self, table: str) -> pd.DataFrame:
        return self.published.read(f"{self.name}_{table}.csv")

    def _identified(self, rows: pd.DataFrame) -> pd.DataFrame:
        sets = self.table("parameter_sets")[["algorithm", "nist_level", "kind", "compared_with"]]
        return rows.merge(sets, on=["algorithm", "nist_level"]).assign(source="published")

    def _summary(self) -> pd.DataFrame:
        rows = _by_host(self.published.read(), "ms", "mean_us", "sd_us").replace({"operation": _OPERATIONS})
        rows[["mean_us", "sd_us"]] = (1e3 * rows[["mean_us", "sd_us"]]).round(6)
        return self._identified(rows)

    def _classical(self) -> pd.DataFrame:
        printed = self._read("classical")
        rows = pd.concat([self._identified(printed.assign(nist_level=3)), printed.merge(_CLASSICAL)])
        columns = {
            "keygen_ms": ("keygen", "keygen"),
            "encrypt_or_sign_ms": ("encaps", "sign"),
            "decrypt_or_verify_ms": ("decaps", "verify"),
        }
        rows = rows.melt(
            ["algorithm", "nist_level", "kind", "compared_with"], list(columns), "column", "mean_ms"
        )
        operations = [
            columns[column][kind == "signature"]
            for column, kind in zip(rows["column"], rows["kind"], strict=True)
        ]
        rows = rows.assign(
            host=_HOSTS["server"], operation=operations, mean_us=(1e3 * rows["mean_ms"]).round(6)
        )
        return rows.drop(columns=["column", "mean_ms"]).assign(source="published")

    def _batches(self) -> pd.DataFrame:
        """The paper names no level for this table; its other single-level tables are at level 3."""
        rows = self._read("batch").assign(
            host=_HOSTS["server"], algorithm=_KYBER, nist_level=3, operation="encaps"
        )
        return self._identified(
            rows.assign(relative_throughput=rows.pop("relative_efficiency_percent") / 100)
        )


def _by_host(printed: pd.DataFrame, unit: str, value: str, spread: str) -> pd.DataFrame:
    """A row a host. Only the device's figures come with a standard deviation."""
    columns = {f"{host}_{unit}": name for host, name in _HOSTS.items()}
    rows = printed.rename(columns=columns | {f"device_sd_{unit}": spread})
    rows = rows.melt([it for it in rows if it not in _HOSTS.values()], var_name="host", value_name=value)
    return rows.assign(**{spread: rows.pop(spread).where(rows["host"] == _HOSTS["device"])})
