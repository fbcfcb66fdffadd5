"""The load study's generated paragraphs."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers
from pqlab.studies.load.exhibits.words import (
    basis_of,
    describe_arrivals,
    describe_looping_clients,
    describe_machines,
    describe_pair,
)
from pqlab.studies.load.run import LoadRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, short_name, suite_name
from pqlab.tls.exhibits.prose import testbed_sentences
from pqlab.tls.grid import DEPLOYED_KEM, KUDALOORS_PURE_KEM
from pqlab.tls.harness import USERS_OWN


@exhibit
def load_text(run: LoadRun, *others: LoadRun) -> Text:
    """Write the paragraphs on how the searches were made, and on the highest rates that they found.

    Args:
        run: A run of the load study.
        *others: Runs of the load study between other hosts. Only their machines are named.
    """
    numbers = Numbers()
    setup = run.setup()
    rates = basis_of(run, "trials_with_a_rate").added_to(_rates_sentence(numbers, run))
    searches = basis_of(run, "trials").trials
    limits = []
    if run.record.ends_share_a_machine:
        limits.append("Client and server shared one machine, and competed for its cores.")
    paragraphs = {
        "abstract": rates,
        "testbed": f"{testbed_sentences(numbers, setup)} In this run, {setup['harness']}.",
        "design": (
            f"{_search_sentence(run)} We used {setup['trial']}. The plan had {describe_blocks(run)}. "
            f"Each suite had {searches}."
        ),
        "rates": rates,
        "hybrid": _hybrid_sentence(numbers, run),
        "hosts": _hosts_sentence([run, *others]),
        **limits_and_advice(run, limits),
    }
    return Text("load", paragraphs, numbers, paper_only=["abstract", "hosts", "limits"])


def _rates_sentence(numbers: Numbers, run: LoadRun) -> str:
    """Give the lowest and the highest of the suites' highest rates."""
    summary = run.table("summary")
    by_rate = summary.dropna(subset="highest_per_s").sort_values("highest_per_s").to_dict("records")
    limit_ms = numbers.note("limit", f"{run.limit_ms:g}")
    limit = f"a 99th percentile of {limit_ms} ms"
    if not by_rate:
        return f"Under {describe_arrivals(run)}, no rate that was tried kept {limit}."

    def describe(name: str, suite: dict[str, Any]) -> str:
        rate = numbers.note(name, estimate(suite, "highest_per_s"))
        return f"{rate} a second ({suite_name(suite['kem'], suite['signature'])})"

    least = describe("least", by_rate[0])
    span = f"was {least}"
    if len(by_rate) > 1:
        span = f"ranged from {least} to {describe('most', by_rate[-1])}"
    sentence = f"Under {describe_arrivals(run)}, the highest rate found to keep {limit} {span}"
    without_rate = len(summary) - len(by_rate)
    if without_rate:
        return f"{sentence}; for {counted(without_rate, 'suite')}, none did."
    return f"{sentence}."


def _hybrid_sentence(numbers: Numbers, run: LoadRun) -> str:
    """Give the looping clients' rates with Kudaloor and Aijaz's two key exchanges, under one signature."""
    summary = run.table("summary").dropna(subset="handshakes_per_s")
    pure = summary[summary["kem"] == KUDALOORS_PURE_KEM]
    hybrid = summary[summary["kem"] == DEPLOYED_KEM]
    signatures = [signature for signature in pure["signature"] if signature in set(hybrid["signature"])]
    if not signatures:
        return f"This run has no rates of both {KUDALOORS_PURE_KEM} and {DEPLOYED_KEM}."

    def rate(name: str, suites: pd.DataFrame) -> str:
        suite = suites.set_index("signature").loc[signatures[0]]
        return numbers.note(name, estimate(suite, "handshakes_per_s"))

    sentence = (
        f"With {short_name(signatures[0], 'signature')}, {describe_looping_clients(run)} made "
        f"{rate('pure rate', pure)} connections a second with {KUDALOORS_PURE_KEM}, and "
        f"{rate('hybrid rate', hybrid)} with {DEPLOYED_KEM}."
    )
    return basis_of(run, "trials").added_to(sentence)


def _search_sentence(run: LoadRun) -> str:
    """Say how the rates were chosen."""
    parameters = run.record.parameters
    if parameters["rates"]:
        rates = listed(f"{rate:,g}" for rate in parameters["rates"])
        return f"Each search offered the rates {rates} a second."
    return (
        f"Each search measured the rate of {describe_looping_clients(run)}, offered a ladder of shares of it, "
        f"and took up to {counted(parameters['refinements'], 'further step')}. Such a step halves the gap above "
        "the highest rate that had kept the limit."
    )


def _hosts_sentence(runs: Sequence[LoadRun]) -> str:
    pairs = [describe_pair(run) for run in runs if _joins_unlike_hosts(run)]
    if not pairs:
        return "No run here joined unlike hosts, so we cannot test that drop."
    return f"Here the unlike pairs were {listed(pairs)}."


def _joins_unlike_hosts(run: LoadRun) -> bool:
    is_server_unknown = run.harness.server_stack == USERS_OWN
    if is_server_unknown or run.record.ends_share_a_machine:
        return False
    return describe_machines(run, "client") != describe_machines(run, "server")
