"""Abbasi's tables of primitives. They have no samples, so they get no intervals."""

import pandas as pd

from pqlab.studies.primitives.results import PrimitiveResults
from pqlab.study import Published, table

SERVER = "E1"
LAPTOP = "E2"
DEVICE = "E3"

_HOSTS = {"server": SERVER, "laptop": LAPTOP, "device": DEVICE}
_OUR_OPERATIONS = {"encrypt": "encaps", "decrypt": "decaps"}
_IDENTITY = ["algorithm", "nist_level", "kind", "compared_with"]
# Tables 9, 10 and 14 cover only this NIST level. Table 13 names no level, and we assume the same.
_SINGLE_LEVEL = 3

# Table 9's rows that are not in Table 4. The paper names no padding for RSA encryption.
_CLASSICAL = pd.DataFrame(
    [
        ("RSA-3072", "kem", "RSA-OAEP-3072"),
        ("ECDSA P-384", "signature", "ECDSA-P-384"),
        ("RSA-3072 (Sig)", "signature", "RSA-3072"),
    ],
    columns=["algorithm", "kind", "compared_with"],
)
_OPERATION_IN_COLUMN = {
    "keygen_ms": {"kem": "keygen", "signature": "keygen"},
    "encrypt_or_sign_ms": {"kem": "encaps", "signature": "sign"},
    "decrypt_or_verify_ms": {"kem": "decaps", "signature": "verify"},
}


class PublishedPrimitives(PrimitiveResults, Published):
    """Abbasi's tables, which name each algorithm by its scheme and its level."""

    described_as = "a published set of the primitives study"

    def under_our_names(self, table: str) -> pd.DataFrame:
        """Get a table with the catalogue's names in `algorithm`, and the paper's in `published_as`.

        A row without a counterpart in the catalogue gets a name such as "Falcon (level 3)".

        Args:
            table: One of `tables`.
        """
        rows = self.table(table)
        levels = rows["nist_level"].map(" (level {:.0f})".format, na_action="ignore")
        own_names = rows["algorithm"] + levels.fillna("")
        return rows.assign(published_as=rows["algorithm"], algorithm=rows["compared_with"].fillna(own_names))

    def trials(self) -> pd.DataFrame:
        # The post-quantum rows of `classical` repeat those of `summary`.
        table_9 = self.under_our_names("classical")
        only_classical = table_9[table_9["nist_level"].isna()]
        rows = pd.concat([self.under_our_names("summary"), only_classical], ignore_index=True)
        return rows.assign(repetition=1, implementation=self.published.setup["libraries"])

    def claim_rows(self) -> pd.DataFrame:
        others = [self.under_our_names(name) for name in ("sizes", "memory", "batches")]
        rows = pd.concat([self.trials(), *others], ignore_index=True)
        return rows.assign(repetition=1, memory_kb=rows["peak_rss_kb"])

    def setup(self) -> dict[str, str]:
        assumed = "each row is set beside today's parameter set of its scheme and level; see `parameter_sets`"
        return self.published.setup | {"assumptions": assumed, "source": self.published.citation}

    def provenance(self) -> str:
        setup = self.published.setup
        return f"Published by {self.published.authors} ({setup['hosts']}; {setup['libraries']}), without intervals."


@table
def summary(results: PublishedPrimitives) -> pd.DataFrame:
    """Tables 3 to 5: the time of a call, for each host, scheme, level and operation."""
    rows = _row_per_host(results.published.read(), unit="ms", value="mean_ms", spread="sd_ms")
    rows["operation"] = rows["operation"].replace(_OUR_OPERATIONS)
    rows["mean_us"] = _as_us(rows.pop("mean_ms"))
    rows["sd_us"] = _as_us(rows.pop("sd_ms"))
    return _identified(results, rows)


@table
def sizes(results: PublishedPrimitives) -> pd.DataFrame:
    """Tables 6 to 8: the sizes in bytes."""
    return _identified(results, _read(results, "sizes"))


@table
def classical(results: PublishedPrimitives) -> pd.DataFrame:
    """Table 9: the server's times for RSA and ECDSA, and for the post-quantum schemes at level 3."""
    printed = _read(results, "classical")
    post_quantum = _identified(results, printed.assign(nist_level=_SINGLE_LEVEL))
    algorithms = pd.concat([post_quantum, printed.merge(_CLASSICAL)])
    times = algorithms.melt(_IDENTITY, list(_OPERATION_IN_COLUMN), var_name="column", value_name="mean_ms")
    operations = [
        _OPERATION_IN_COLUMN[column][kind]
        for column, kind in zip(times["column"], times["kind"], strict=True)
    ]
    return times[_IDENTITY].assign(
        host=SERVER, operation=operations, mean_us=_as_us(times["mean_ms"]), source="published"
    )


@table
def memory(results: PublishedPrimitives) -> pd.DataFrame:
    """Table 10: the peak RSS on each host."""
    rows = _row_per_host(_read(results, "peak_rss"), unit="kb", value="peak_rss_kb", spread="sd_kb")
    return _identified(results, rows.assign(nist_level=_SINGLE_LEVEL))


@table
def batches(results: PublishedPrimitives) -> pd.DataFrame:
    """Table 13: the throughput of Kyber's encapsulation on the server, with each batch size."""
    rows = _read(results, "batch").assign(
        host=SERVER, algorithm="CRYSTALS-Kyber", nist_level=_SINGLE_LEVEL, operation="encaps"
    )
    rows["relative_throughput"] = rows.pop("relative_efficiency_percent") / 100
    return _identified(results, rows)


@table
def nist(results: PublishedPrimitives) -> pd.DataFrame:
    """Table 14: the server's times at level 3, and in `nist_us` those that the paper attributes to NIST."""
    rows = _read(results, "nist").assign(host=SERVER, nist_level=_SINGLE_LEVEL)
    rows["operation"] = rows["operation"].replace(_OUR_OPERATIONS)
    rows["mean_us"] = _as_us(rows.pop("server_ms"))
    rows["nist_us"] = _as_us(rows.pop("nist_ms"))
    return _identified(results, rows)


@table
def parameter_sets(results: PublishedPrimitives) -> pd.DataFrame:
    """For each of the paper's schemes and levels, today's parameter set that it is compared with."""
    return _read(results, "parameter_sets")


def _read(results: PublishedPrimitives, name: str) -> pd.DataFrame:
    return results.published.read(f"{results.name}_{name}.csv")


def _identified(results: PublishedPrimitives, rows: pd.DataFrame) -> pd.DataFrame:
    """Add each row's kind, and the catalogue's algorithm that it is compared with."""
    identities = results.table("parameter_sets")[_IDENTITY]
    return rows.merge(identities, on=["algorithm", "nist_level"]).assign(source="published")


def _row_per_host(printed: pd.DataFrame, unit: str, value: str, spread: str) -> pd.DataFrame:
    """Turn the paper's column for each host, such as `server_ms`, into rows with `value` and `spread`."""
    host_columns = {f"{role}_{unit}": host for role, host in _HOSTS.items()}
    keys = [column for column in printed if column not in host_columns]
    rows = printed.rename(columns=host_columns).melt(keys, var_name="host", value_name=value)
    # Only the device's figures come with a standard deviation.
    rows[spread] = rows.pop(f"device_sd_{unit}").where(rows["host"] == DEVICE)
    return rows


def _as_us(times_ms: pd.Series) -> pd.Series:
    return (1e3 * times_ms).round(6)  # Rounding keeps 0.07 ms from becoming 70.00000000000001 µs.
