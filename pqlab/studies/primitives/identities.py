"""Which algorithm each row of an import timed. liboqs has used some names for several versions of a scheme."""

from typing import Any

import pandas as pd

from pqlab.algorithm_identity import Identity, Listed, Sizes, identify
from pqlab.store.imports import catalogue_name
from pqlab.text.formatting import listed


def with_identities(rows: pd.DataFrame) -> pd.DataFrame:
    """Put each row's true name in `algorithm`, and add `listed_as`, `verdict` and `reason`; see `Identity`."""
    records = rows.to_dict("records")
    identities: dict[int, Identity] = {}
    for (_host, tool), positions in rows.groupby(["host", "implementation"]).indices.items():
        algorithms = [_as_listed(records[position]) for position in positions]
        identities.update(zip(positions, identify(algorithms, tool), strict=True))
    # Only pqlab's own summary counts trials, and pqlab measures only the catalogue's versions.
    for position, record in enumerate(records):
        if pd.notna(record.get("trials")):
            identities[position] = Identity(catalogue_name(record["algorithm"], record["kind"]), "same")

    in_order = [identities[position] for position in range(len(rows))]
    identified = rows.assign(
        listed_as=rows["algorithm"],
        algorithm=[identity.name for identity in in_order],
        verdict=[identity.verdict for identity in in_order],
        reason=[identity.reason for identity in in_order],
    )
    return _with_sizes_in_ambiguous_names(identified)


def sizes_in_words(rows: pd.DataFrame) -> pd.Series:
    """Write the sizes that tell an algorithm's versions apart, for each row that states them."""
    words = {}
    for index, row in rows.to_dict("index").items():
        sizes = _sizes_of(row)
        if sizes:
            words[index] = str(sizes)
    return pd.Series(words, dtype=str)


def identity_warnings(rows: pd.DataFrame) -> list[str]:
    """Warn of each algorithm that is not the catalogue's version, and of those whose version is not known."""
    warnings = []
    different = rows[rows["verdict"] == "different"].drop_duplicates("algorithm")
    for row in different.to_dict("records"):
        warnings.append(
            f"{row['listed_as']} of {row['implementation']} is not the catalogue's version: {row['reason']}. "
            f"It is kept apart as '{row['algorithm']}', and matches no measured algorithm."
        )
    unsure = rows.loc[rows["verdict"] == "unsure", "algorithm"].unique()
    if len(unsure):
        warnings.append(
            f"nothing shows which version of {listed(unsure)} was timed. liboqs has had several under one name, "
            "and pqlab assumes the catalogue's. Check the tool's version of liboqs against docs/how-to/importing.md."
        )
    return warnings


def _as_listed(row: dict[str, Any]) -> Listed:
    return Listed(row["algorithm"], row["kind"], _sizes_of(row))


def _sizes_of(row: dict[str, Any]) -> Sizes | None:
    if pd.isna(row["public_key_bytes"]) or pd.isna(row["ciphertext_or_signature_bytes"]):
        return None
    return Sizes(int(row["public_key_bytes"]), int(row["ciphertext_or_signature_bytes"]))


def _with_sizes_in_ambiguous_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a name that the catalogue lacks comes with several sizes, add the sizes to it."""
    sizes = sizes_in_words(rows[rows["verdict"] == "unknown"]).reindex(rows.index)
    has_several = sizes.groupby(rows["algorithm"]).transform("nunique") > 1
    names = rows["algorithm"].astype(str)
    return rows.assign(algorithm=names.mask(has_several & sizes.notna(), names + " (" + sizes + ")"))
