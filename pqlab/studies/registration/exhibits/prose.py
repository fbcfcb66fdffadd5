"""The registration study's generated paragraphs. None takes a time from a cell in which UEs failed."""

import pandas as pd

from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers
from pqlab.results.catalogue import open_published
from pqlab.studies.registration.analysis.cells import CELL, VARIANT, lost_a_ue, matching
from pqlab.studies.registration.exhibits import choices, words
from pqlab.studies.registration.published import ML_DSA_65_CHAIN_BYTES, PANTANI
from pqlab.studies.registration.run import RegistrationRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph

_MS_PER_S = 1000
_OVERFLOW_CAVEAT = (
    "Some of these figures include a second's wait after a queue of new connections overflowed."
)
_LIMITS = (
    "The UE's clock counts whole milliseconds, so we give means.",
    "The RAN is emulated, and no packet of the user plane is sent, so this is no 5G path.",
)


@exhibit
def findings_text(run: RegistrationRun) -> Text:
    """Write the paragraphs on the set-up, a UE's wait, its costs, the bursts and N2.

    A paragraph is empty if the run lacks what it is about, such as a second delay.

    Args:
        run: A measured run of the registration study.
    """
    numbers = Numbers()
    summary = run.table("summary")
    cells = choices.of_main_variants(choices.with_usual_n2(summary))
    simplest = choices.at_delay(choices.at_burst(cells))
    paragraphs = {
        "abstract": _abstract(simplest),
        "setup": _setup(run, summary),
        "proof": _proof(numbers, summary),
        "wait": _wait(numbers, simplest),
        "added": _added(numbers, run, simplest),
        "delay": _delay(numbers, cells),
        "costs": _costs(numbers, simplest),
        "published": _published(numbers, run),
        "rate": _rate(numbers, cells),
        "overflows": _overflows(numbers, summary),
        "timers": _timers(numbers, run),
        "failures": words.describe_failures(numbers, run),
        "gnb link": _n2(numbers, run, cells),
    }
    paragraphs = words.basis_of(run).added_to_each(paragraphs) | limits_and_advice(run, _LIMITS)
    return Text("registration", paragraphs, numbers, paper_only=["abstract", "limits"])


def _abstract(simplest: pd.DataFrame) -> str:
    """Set the last deployment beside the first, with the run's first kind of connection."""
    connection = simplest["connection"].iloc[0]
    cells = _whole(simplest[simplest["connection"] == connection])
    if cells.empty:
        return ""
    ends = cells.iloc[[-1, 0]].drop_duplicates("deployment")
    waits = [f"{estimate(cell, 'latency_ms')} ms with {_name(cell)}" for cell in ends.to_dict("records")]
    sentence = (
        f"In a whole 5G core on one machine, with an emulated RAN, {connection} connections, "
        f"{words.describe_conditions(ends)}, a subscriber waited {listed(waits)} to register and open a session."
    )
    suite = words.shared_algorithms(ends, "Those sidecars")
    return paragraph(sentence, suite, _no_handshake_caveat(ends), _overflow_caveat(ends))


def _setup(run: RegistrationRun, summary: pd.DataFrame) -> str:
    setup = run.setup()
    return paragraph(
        run.provenance(),
        f"The plan had {describe_blocks(run)}. Each trial restarted {setup['restarted for each trial']}, "
        f"and had {setup['trial']}.",
        _native_tls(run) if (summary["deployment"] == "native").any() else "",
    )


def _native_tls(run: RegistrationRun) -> str:
    traffic = run.table("traffic").query("deployment == 'native' and interface == 'sbi'")
    retries = traffic["hello_retries"].sum()
    sentence = "Native TLS is mutual TLS with P-256 and ECDSA."
    if not retries:
        return sentence
    how_many = (
        "each of its handshakes" if retries >= traffic["handshakes"].sum() else "some of its handshakes"
    )
    return f"{sentence} The server refuses libcurl's first key share, so {how_many} had a HelloRetryRequest."


def _proof(numbers: Numbers, summary: pd.DataFrame) -> str:
    is_plain = summary["deployment"] == "plain"
    with_tls = summary[~is_plain]
    if with_tls.empty:
        return ""
    if summary["plain_sbi_bytes"].isna().any():
        return "The record of the SBI's traffic is missing for some trials."
    outside = numbers.note("plain bytes", f"{with_tls['plain_sbi_bytes'].sum():,.0f}")
    trials = counted(with_tls["trials"].sum(), "trial")
    sentence = (
        f"In {trials} with TLS, the switch between the functions saw {outside} bytes of the SBI outside TLS."
    )
    if not is_plain.any():
        return sentence
    seen = summary.loc[is_plain, "plain_sbi_bytes"].sum()
    return f"{sentence} With no TLS, the same check counted {seen:,.0f}."


def _wait(numbers: Numbers, simplest: pd.DataFrame) -> str:
    sentences = [f"These are the means with {words.describe_conditions(simplest)}."]
    for connection, cells in _whole(simplest).groupby("connection", sort=False):
        waits = []
        for cell in cells.to_dict("records"):
            wait_ms = numbers.note(f"{_name(cell)} {connection} wait", estimate(cell, "latency_ms"))
            waits.append(f"{wait_ms} ms with {_name(cell)}")
        sentences.append(f"On {connection} connections, a UE waited {listed(waits)}.")
    suite = words.shared_algorithms(simplest, "The PQC sidecars that this text quotes")
    return paragraph(*sentences, _left_out(simplest), suite, _overflow_caveat(_whole(simplest)))


def _added(numbers: Numbers, run: RegistrationRun, simplest: pd.DataFrame) -> str:
    """Subtract each other deployment's wait from the last one's."""
    overheads = run.table("overhead")
    if overheads.empty:
        return ""
    last = choices.of_one_variant(simplest)
    sentences = []
    for connection, rows in last[CELL].merge(overheads, on=CELL).groupby("connection", sort=False):
        differences = []
        for row in rows.to_dict("records"):
            baseline = words.IN_A_SENTENCE[row["over"]]
            added_ms = numbers.note(f"{connection} over {baseline}", estimate(row, "added_ms"))
            differences.append(f"{added_ms} ms against {baseline}")
        sentences.append(f"On {connection} connections it was {listed(differences)}.")
    if not sentences:
        return ""
    opening = (
        f"We took the difference that {_name(last.iloc[0].to_dict())} made to the wait within each block."
    )
    return paragraph(opening, *sentences, _overflow_caveat(_whole(simplest)))


def _delay(numbers: Numbers, cells: pd.DataFrame) -> str:
    """Give the last deployment's wait at its shortest and its longest delay."""
    cells = choices.at_burst(choices.of_one_variant(cells))
    whole = _whole(cells)
    sentences = []
    for connection, by_delay in whole.sort_values("delay_ms").groupby("connection", sort=False):
        if len(by_delay) < 2:
            continue
        waits = []
        for end, cell in zip(("shortest", "longest"), by_delay.iloc[[0, -1]].to_dict("records"), strict=True):
            wait_ms = numbers.note(f"{connection} wait at {end} delay", estimate(cell, "latency_ms"))
            waits.append(f"{wait_ms} ms with {words.describe_delay(cell['delay_ms'])}")
        sentences.append(f"On {connection} connections a UE waited {listed(waits)}.")
    if not sentences:
        return ""
    name = _name(cells.iloc[0].to_dict())
    opening = f"We varied the delay between any two functions, here with {name} and {words.describe_conditions(cells)}."
    return paragraph(opening, *sentences, _overflow_caveat(whole))


def _costs(numbers: Numbers, simplest: pd.DataFrame) -> str:
    sentences = []
    cells = _whole(choices.of_one_variant(simplest))
    for cell in cells.to_dict("records"):
        connection = cell["connection"]
        requests = numbers.note(f"{connection} requests", f"{cell['requests_per_registration']:.3g}")
        handshakes = numbers.note(f"{connection} handshakes", f"{cell['handshakes_per_registration']:.3g}")
        size_kb = numbers.note(f"{connection} kB", _in_kb(cell["sbi_bytes_per_registration"]))
        sentences.append(
            f"With {_name(cell)} on {connection} connections, a registration took {requests} requests, "
            f"{handshakes} handshakes and {size_kb} kB."
        )
    return paragraph(*sentences, _no_handshake_caveat(cells))


def _published(numbers: Numbers, run: RegistrationRun) -> str:
    published = open_published(PANTANI).table("summary")
    both = run.table("against_pantani").dropna(subset="bytes_ratio")
    sentences = []
    for cell in both.to_dict("records"):
        name = _name(cell)
        if cell["deployment"] == "pqc_sidecar":
            name += f" ({cell['kem']}, {cell['signature']})"
        ours_kb = numbers.note(f"{name} {cell['connection']} kB", _in_kb(cell["sbi_bytes_per_registration"]))
        theirs_kb = _in_kb(cell["published_sbi_bytes_per_registration"])
        sentences.append(
            f"With {name} on {cell['connection']} connections we measured {ours_kb} kB, where the capture with "
            f"those algorithms has {theirs_kb} kB."
        )
    if both.empty:
        sentences.append(
            "No cell of this run has a count of bytes with the algorithms and connections of a capture."
        )
    if (both["deployment"] == "pqc_sidecar").any():
        sentences.append(
            "Pantani's endpoints send the CA's certificate beside their own, and our sidecars do not."
        )
    for cell in both[both["ca"] == "ML-DSA-65"].to_dict("records"):
        # The CA's certificate is about half of a chain, and both ends send one.
        ca_kb = _in_kb(ML_DSA_65_CHAIN_BYTES * cell["published_connections_per_registration"])
        sentences.append(
            f"With ML-DSA-65 the two take {ML_DSA_65_CHAIN_BYTES:,} bytes in each direction, so the CA's accounts "
            f"for about {ca_kb} kB of that capture."
        )
    opened = matching(published, {"connection": "pooled"})["connections_per_registration"].iloc[0]
    sentences.append(
        f"The capture with reused connections starts without any and opens {opened}, so it is unlike ours."
    )
    return paragraph(*sentences)


def _rate(numbers: Numbers, cells: pd.DataFrame) -> str:
    of_largest_burst = choices.at_delay(choices.at_burst(cells, largest=True))
    in_bursts = of_largest_burst.dropna(subset="registrations_per_s")
    if in_bursts.empty:
        return ""
    sentences = [f"We took the core's rate with {words.describe_conditions(in_bursts)}."]
    for connection, of_connection in in_bursts.groupby("connection", sort=False):
        rates = []
        for cell in of_connection.to_dict("records"):
            rate = numbers.note(f"{_name(cell)} {connection} rate", estimate(cell, "registrations_per_s"))
            rates.append(f"{rate} with {_name(cell)}")
        sentences.append(f"On {connection} connections, the registrations a second were {listed(rates)}.")
    return paragraph(*sentences, _left_out(of_largest_burst), words.RATE_NOTE, _overflow_caveat(in_bursts))


def _overflows(numbers: Numbers, summary: pd.DataFrame) -> str:
    cells = summary[summary["listen_overflows"] > 0]
    if cells.empty:
        return ""
    overflows = numbers.note("overflows", counted(int(cells["listen_overflows"].sum()), "time"))
    return (
        f"A queue of new connections overflowed {overflows}, in {counted(len(cells), 'cell')} with "
        f"{listed(cells['connection'].unique())} connections. Open5GS 2.7.7 listens with a backlog of 5, and a "
        "caller that finds it full tries again after a second. Such a wait is no cost of cryptography, so those "
        "cells do not rank the deployments."
    )


def _timers(numbers: Numbers, run: RegistrationRun) -> str:
    timers = run.table("timers")
    whole = _whole(timers)
    if whole.empty:
        return ""
    margins = []
    for timer, procedure in (("T3510", "registration"), ("T3580", "session")):
        margin_s = whole[f"{timer.lower()}_margin_ms"].min() / _MS_PER_S
        margins.append(
            f"{numbers.note(f'{procedure} margin', f'{margin_s:.3f}')} s of {timer} for a {procedure}"
        )
    where = "In the whole run" if len(whole) == len(timers) else "In the cells in which no UE failed"
    return f"{where}, the slowest answers left {listed(margins)}."


def _n2(numbers: Numbers, run: RegistrationRun, main_cells: pd.DataFrame) -> str:
    cells = run.table("n2").merge(main_cells[VARIANT].drop_duplicates(), on=VARIANT)
    if cells.empty:
        return ""
    cells = choices.at_delay(choices.at_burst(choices.of_one_variant(cells)))
    cell = cells.iloc[0].to_dict()
    direct_ms = numbers.note("direct transit", estimate(cell, "direct_transit_ms"))
    sidecar_ms = numbers.note("sidecar transit", estimate(cell, "sidecar_transit_ms"))
    added_ms = numbers.note("added by sidecars on the gNB link", estimate(cell, "added_ms"))
    sentence = (
        f"With {cell['connection']} connections on the SBI, {words.describe_conditions(cells)}, the median message of "
        f"N2 took {direct_ms} ms directly, and {sidecar_ms} ms through a pair of {_name(cell)}. The difference to a "
        f"UE's wait was {added_ms} ms."
    )
    compared = choices.behind_n2_rows(run.table("summary"), cells.head(1))
    return paragraph(sentence, _overflow_caveat(compared), words.n2_transport_note(run))


def _whole(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the cells in which no UE failed."""
    return cells[cells["completed"] == cells["attempted"]]


def _name(cell: words.Row) -> str:
    return words.IN_A_SENTENCE[cell["deployment"]]


def _left_out(cells: pd.DataFrame) -> str:
    failing = cells[lost_a_ue(cells)]
    return "" if failing.empty else f"We leave out {words.describe_places(failing)}, where UEs failed."


def _no_handshake_caveat(cells: pd.DataFrame) -> str:
    """Without this, a wait on pooled connections reads as the cost of the key exchange and the signature."""
    pooled_tls = cells[(cells["connection"] == "pooled") & (cells["deployment"] != "plain")]
    if pooled_tls.empty or (pooled_tls["handshakes_per_registration"] != 0).any():
        return ""
    return "The pooled connections were open beforehand, so no key exchange or signature of TLS was timed on them."


def _overflow_caveat(cells: pd.DataFrame) -> str:
    return _OVERFLOW_CAVEAT if (cells["listen_overflows"] > 0).any() else ""


def _in_kb(size_bytes: float) -> str:
    return number(size_bytes / words.BYTES_PER_KB)
