"""Where the bytes of a handshake go: the mean size of each message."""

from collections.abc import Sequence

import pandas as pd

CLIENT = "client"
SERVER = "server"
DECLINED_HELLO = "ClientHello (declined)"
RETRY_REQUEST = "HelloRetryRequest"
FRAMING = "Framing"
"""Over TCP, the records' headers and tags. Over QUIC, those of its packets, with their padding and ACKs."""
MESSAGES = (
    DECLINED_HELLO,
    RETRY_REQUEST,
    "ClientHello",
    "ServerHello",
    "ChangeCipherSpec",
    "EncryptedExtensions",
    "CertificateRequest",
    "Certificate",
    "CompressedCertificate",
    "CertificateVerify",
    "Finished",
    FRAMING,
)
"""The values of the column `message`, in the order in which they are sent."""

_FIGURES = ["sender", "message", "bytes", "percent"]


def sizes_in_trial(totals: pd.DataFrame) -> dict[tuple[str, str], float]:
    """Get the mean bytes of each sender's messages, from one trial's rows of the raw table `messages`."""
    handshakes = totals.drop_duplicates("host")["handshakes"].sum()
    sizes: dict[tuple[str, str], float] = {}
    for sender, message, total_bytes in zip(
        totals["sender"], totals["message"], totals["bytes"], strict=True
    ):
        sizes[sender, message] = sizes.get((sender, message), 0) + total_bytes / handshakes
    return sizes


def message_sizes(trial_sizes: pd.DataFrame, cell_columns: Sequence[str]) -> pd.DataFrame:
    """Make a row for each cell, sender and message, with its mean `bytes` and its `percent` of the handshake.

    As in the summary, each trial counts once. So a sender's rows add up to that table's bytes.

    Args:
        trial_sizes: A row for each trial, sender and message, with the trial's cell and the mean `bytes`.
        cell_columns: The columns that tell cells apart.
    """
    cell = list(cell_columns)
    if trial_sizes.empty:
        return pd.DataFrame(columns=[*cell, *_FIGURES])
    # A trial may lack a message that others have, as when all its handshakes were resumed.
    trial_count = trial_sizes.groupby(cell)["trial"].transform("nunique")
    contributions = trial_sizes.assign(bytes=trial_sizes["bytes"] / trial_count)
    contributions["position"] = contributions["message"].map(MESSAGES.index)
    sizes = contributions.groupby([*cell, "sender", "position", "message"], as_index=False)[["bytes"]].sum()
    sizes["percent"] = 100 * sizes["bytes"] / sizes.groupby(cell)["bytes"].transform("sum")
    return sizes[[*cell, *_FIGURES]]


def sizes_by_handshake(
    sizes: pd.DataFrame, cell_columns: Sequence[str], handshake_columns: Sequence[str]
) -> pd.DataFrame:
    """Average the cells of each handshake into one row, with a column for each message and for the totals.

    Loss adds to QUIC's bytes, so lossy cells count only for a handshake that has no others. It is then `lossy`.

    Args:
        sizes: The rows of `message_sizes`.
        cell_columns: The columns that tell cells apart.
        handshake_columns: The columns that tell handshakes apart. They are the same throughout a cell.
    """
    rows = []
    for _, of_handshake in sizes.groupby(list(handshake_columns), sort=False):
        lossless = of_handshake
        if "loss_percent" in sizes:
            lossless = of_handshake[of_handshake["loss_percent"] == 0]
        used = of_handshake if lossless.empty else lossless
        cell_count = len(used.drop_duplicates(list(cell_columns)))
        contributions = used["bytes"] / cell_count

        row = used[list(handshake_columns)].iloc[0].to_dict()
        for message in MESSAGES:
            row[message] = contributions[used["message"] == message].sum()
        for sender in (CLIENT, SERVER):
            row[f"{sender}_bytes"] = contributions[used["sender"] == sender].sum()
        rows.append(row | {"total_bytes": contributions.sum(), "cells": cell_count, "lossy": lossless.empty})
    return pd.DataFrame(rows)
