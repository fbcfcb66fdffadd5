"""Guidance on choosing a suite: for each common need, the run's suite that is quickest over a narrow link."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.algorithms import Algorithm
from pqlab.exhibits.definition import exhibit
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import estimate, number, paragraph, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.workflows.choice.budget import read_budget
from pqlab.workflows.choice.choosing import choose_from

_KEY = "suite-guidance"
_NARROW_LINK = {"delay_ms": 100, "rate_kbit_s": 1000}
"""The delay and the rate of the preset LTE-M, without its loss, which arithmetic cannot add."""
_NARROW_LINK_WORDS = "a link of 1 Mbit/s with a round trip of 200 ms"
_NO_SUITE = "The run has no post-quantum suite whose handshakes all completed and can be set on such a link."


@dataclass(frozen=True)
class _Need:
    """What a user may ask of a suite."""

    name: str
    is_met_by: Callable[[Algorithm, Algorithm], bool]
    """Takes the key exchange and the signature."""


@dataclass(frozen=True)
class _Step:
    """One step of a migration from the classical suite."""

    name: str
    """What its numbers are called as macros."""
    need: _Need
    change: str


def _resists_quantum(algorithm: Algorithm) -> bool:
    return algorithm.family != "classical"


def _is_standard(algorithm: Algorithm) -> bool:
    return not algorithm.caution and algorithm.codepoint_owner == "IANA"


def _is_classical(kem: Algorithm, signature: Algorithm) -> bool:
    return not _resists_quantum(kem) and not _resists_quantum(signature)


def _keeps_secrets(kem: Algorithm, signature: Algorithm) -> bool:
    return _resists_quantum(kem) and _is_standard(kem) and not _resists_quantum(signature)


def _keeps_secrets_with_a_hybrid(kem: Algorithm, signature: Algorithm) -> bool:
    return kem.family == "hybrid" and _keeps_secrets(kem, signature)


def _is_post_quantum(kem: Algorithm, signature: Algorithm) -> bool:
    return _resists_quantum(kem) and _resists_quantum(signature)


def _is_post_quantum_and_standard(kem: Algorithm, signature: Algorithm) -> bool:
    return _is_post_quantum(kem, signature) and _is_standard(kem) and _is_standard(signature)


def _signs_with_hashes(kem: Algorithm, signature: Algorithm) -> bool:
    return _resists_quantum(kem) and signature.family == "hash"


_CLASSICAL = _Need("No protection (classical algorithms)", _is_classical)
_SECRECY = _Need("Secrecy alone, standard algorithms", _keeps_secrets)
_STANDARD = _Need("Secrecy and authentication, standard algorithms", _is_post_quantum_and_standard)
_NEEDS = (
    _CLASSICAL,
    _SECRECY,
    _Need("Secrecy alone, a standard hybrid", _keeps_secrets_with_a_hybrid),
    _STANDARD,
    _Need("Secrecy and authentication, any algorithms", _is_post_quantum),
    _Need("Secrecy, and authentication by hashing alone", _signs_with_hashes),
)
_STEPS = (
    _Step("key exchange", _SECRECY, "a post-quantum key exchange"),
    _Step("both", _STANDARD, "a post-quantum key exchange and signature"),
)


@exhibit
def guidance_table(run: HandshakeRun) -> Table:
    """Tabulate a suite for each common need, with its size (bytes) and its latency (ms), also over a narrow link.

    Args:
        run: A measured run of the handshake study.
    """
    what = (
        "A suite for each need of protection against a quantum computer. Of the run's suites that meet the need "
        f"and had no failure, it is the one with the lowest mean latency over {_NARROW_LINK_WORDS}; another may be "
        "as quick within the noise. That latency is the measured one, at "
        "the run's lightest load, plus what the link adds by arithmetic if it loses nothing."
    )
    chosen = _chosen_suites(run)
    if chosen.empty:
        return Table.absent(_KEY, what, _NO_SUITE)
    rows = []
    for suite in chosen.to_dict("records"):
        words = [
            suite["need"],
            _name_of(suite),
            "yes" if suite["standard"] else "no",
        ]
        costs = [
            number(suite["handshake_bytes"]),
            estimate(suite, "latency_ms"),
            number(suite["narrow_link_ms"]),
        ]
        rows.append([*words, *costs])
    columns = [("", heading) for heading in ("Need", "Suite", "Standard", "Bytes")]
    columns += [("Latency (ms)", "Measured"), ("Latency (ms)", "Narrow link, estimated")]
    caption = labels.caption(run, what, ["latency_ms"], "Intervals are", chosen)
    return Table(_KEY, caption, columns, rows, chosen, text_columns=3)


@exhibit
def guidance_text(run: HandshakeRun) -> Text:
    """Say what the two steps of a migration would cost over a narrow link: a new key exchange, and a new signature.

    Args:
        run: A measured run of the handshake study.
    """
    numbers = Numbers()
    by_need = {suite["need"]: suite for suite in _chosen_suites(run).to_dict("records")}
    classical = by_need.get(_CLASSICAL.name)
    steps = [step for step in _STEPS if step.need.name in by_need]
    if classical is None or not steps:
        return Text(_KEY, {"steps": ""})

    sentences = [
        f"A classical handshake ({_name_of(classical)}) has {number(classical['handshake_bytes'])} bytes, and would "
        f"take an estimated {number(classical['narrow_link_ms'])} ms over {_NARROW_LINK_WORDS}."
    ]
    for step in steps:
        suite = by_need[step.need.name]
        size = numbers.note(f"{step.name} bytes", number(suite["handshake_bytes"]))
        time = numbers.note(f"{step.name} narrow link", number(suite["narrow_link_ms"]))
        sentences.append(f"With {step.change} ({_name_of(suite)}), that becomes {size} bytes and {time} ms.")
    return Text(_KEY, {"steps": paragraph(*sentences)}, numbers)


def _name_of(suite: Mapping[Any, Any]) -> str:
    return suite_name(suite["kem"], suite["signature"])


def _chosen_suites(run: HandshakeRun) -> pd.DataFrame:
    """Make a row for each need that some suite meets. Empty if only the classical one is met."""
    suites = _suites_with_costs(run)
    rows = []
    for need in _NEEDS:
        for suite in suites.to_dict("records"):
            kem = algorithms.find(suite["kem"], "kem")
            signature = algorithms.find(suite["signature"], "signature")
            if need.is_met_by(kem, signature):
                rows.append(
                    {"need": need.name, **suite, "standard": _is_standard(kem) and _is_standard(signature)}
                )
                break
    if all(row["need"] == _CLASSICAL.name for row in rows):
        return pd.DataFrame()
    return pd.DataFrame(rows)


def _suites_with_costs(run: HandshakeRun) -> pd.DataFrame:
    """List the suites that had no failure, with the quickest over the narrow link first."""
    measured = choose_from(run, read_budget(None, {"level": 0})).suites
    narrow = choose_from(run, read_budget(None, {"level": 0, "link": _NARROW_LINK})).suites
    columns = [
        *SUITE,
        "handshake_bytes",
        "latency_ms",
        "latency_ms_ci_low",
        "latency_ms_ci_high",
        "interval_scope",
    ]
    suites = measured.loc[measured["fits"], columns]
    suites = suites.merge(narrow[SUITE].assign(narrow_link_ms=narrow["latency_ms"]))
    return suites.dropna(subset=["handshake_bytes", "narrow_link_ms"]).sort_values("narrow_link_ms")
