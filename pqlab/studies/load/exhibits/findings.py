"""The load study's findings: the highest rate under a latency limit, and what the hybrid key exchange costs."""

import pandas as pd

from pqlab.analysis.estimates import mean_of
from pqlab.analysis.pairing import Pairs
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, Side, findings_as_text, side_of
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results.host_words import describe_path
from pqlab.studies.load.exhibits.words import describe_arrivals, describe_pair, featured_suites
from pqlab.studies.load.run import LoadRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, paragraph, short_name, suite_name
from pqlab.tls.exhibits.prose import portable_code_remark
from pqlab.tls.grid import DEPLOYED_KEM, KUDALOORS_KEMS, KUDALOORS_PURE_KEM

_LOOPING = "handshakes_per_s"
_ALL_PERCENT = 100
_ON_ONE_MACHINE = (
    "We also searched for the highest rate of arriving handshakes that keeps a latency limit. Client and server "
    "competed for the cores of one machine, so those rates are not a server's capacity, and we leave them to the "
    "supplement."
)


@exhibit
def key_findings_text(run: LoadRun) -> Text:
    """Write the study's findings: the highest rate under the limit, and the cost of the hybrid key exchange.

    There are none if client and server shared a machine. The paragraph `one machine` then says so.

    Args:
        run: A run of the load study.
    """
    numbers = Numbers()
    if run.record.ends_share_a_machine:
        absent = {"rate": None, "hybrid": None}
        return findings_as_text("load", absent, numbers, {"one machine": _ON_ONE_MACHINE})
    suites = featured_suites(run)
    findings = {"rate": _rate_finding(numbers, run, suites), "hybrid": _hybrid_finding(numbers, run, suites)}
    return findings_as_text("load", findings, numbers, {"one machine": ""})


def _rate_finding(numbers: Numbers, run: LoadRun, suites: pd.DataFrame) -> Finding:
    hybrid = suites[suites["kem"] == DEPLOYED_KEM]
    suite = (suites if hybrid.empty else hybrid).iloc[0].to_dict()
    searches = _searches_of(run, suite["kem"], suite["signature"])
    limit = f"99% of handshakes within {run.limit_ms:g} ms"
    is_poisson = run.record.parameters["arrivals"] == "poisson"
    arrivals = "independent arrivals" if is_poisson else "evenly spaced arrivals"
    setting = f"Over {describe_path(run.record)}, with {suite_name(suite['kem'], suite['signature'])}"
    setting += portable_code_remark(run)
    looping_per_s = numbers.note("looping", estimate(suite, _LOOPING))
    looping = f"clients that each start a handshake when their last one ends made {looping_per_s} a second"
    hosts = f"The hosts were {describe_pair(run)} (client → server), and either may have set the rate."

    if suite["trials_with_a_rate"] == 0:
        summary = f"{setting}, no rate of {arrivals} that we tried kept {limit}, although {looping}."
        return Finding(
            headline="No rate that we tried kept the latency limit",
            summary=summary,
            meaning="A count of connections a second does not show whether they finish in time.",
            evidence=paragraph(Basis.of(run, [suite["trials"]], "search").added_to(summary), hosts),
        )

    highest_per_s = numbers.note("highest", estimate(suite, "highest_per_s"))
    summary = f"{setting}, the highest rate of {arrivals} found to keep {limit} was {highest_per_s} a second"
    without_rate = suite["trials"] - suite["trials_with_a_rate"]
    if without_rate:
        summary += f" (leaving out {without_rate} of {suite['trials']} searches, in which no rate did)"
    if suite["trials_never_broken"]:
        summary += f" (a lower bound, since {counted(suite['trials_never_broken'], 'search')} found no limit)"
    summary += f", while {looping}."
    evidence = paragraph(Basis.of(run, [suite["trials"]], "search").added_to(summary), hosts)

    side = _side_of_looping_rate(searches)
    if side is Side.BELOW:
        headline = "A latency limit breaks below the benchmark's rate"
        meaning = (
            "The usual benchmark's clients slow down when the server does. A server that is sized by their rate "
            f"would miss the limit under {describe_arrivals(run)}."
        )
    elif side is Side.ABOVE:
        headline = "A latency limit holds beyond the benchmark's rate"
        meaning = (
            "The usual benchmark's clients wait for each handshake. Either they did not fill the hosts, or our "
            "steps were too short for a queue to build."
        )
    else:
        headline = "Whether a latency limit holds at the benchmark's rate is open"
        meaning = (
            "This run cannot tell whether the usual benchmark, whose clients wait for each handshake, overstates "
            "the rate that keeps the limit."
        )
    return Finding(headline, summary, meaning, evidence)


def _side_of_looping_rate(searches: pd.DataFrame) -> Side:
    """Tell whether the limit breaks below or above the looping clients' rate.

    A search only brackets that point, between the highest rate that kept the limit and the next that it tried.
    So both must lie on one side, and a search that lacks the deciding one leaves the question open.
    """
    next_percent = 100 * searches["next_per_s"] / searches[_LOOPING]
    ends = searches.assign(next_share_percent=next_percent)
    for column, side in (("next_share_percent", Side.BELOW), ("highest_share_percent", Side.ABOVE)):
        share = mean_of(ends, column).columns(column)
        if ends[column].notna().all() and side_of(share, column, _ALL_PERCENT) is side:
            return side
    return Side.UNDECIDED


def _hybrid_finding(numbers: Numbers, run: LoadRun, suites: pd.DataFrame) -> Finding | None:
    signature = suites["signature"].iloc[0]
    pure = _searches_of(run, KUDALOORS_PURE_KEM, signature)
    hybrid = _searches_of(run, DEPLOYED_KEM, signature)
    pairs = Pairs.of(hybrid, pure, _LOOPING)
    if len(pairs) == 0 or not pairs.have_ratio(_LOOPING):
        return None

    ratio = pairs.typical_ratio().estimate.columns("ratio")
    times = numbers.note("hybrid ratio", estimate(ratio, "ratio"))
    summary = (
        f"Over {describe_path(run.record)}, with {short_name(signature, 'signature')} signatures"
        f"{portable_code_remark(run)}, the hybrid key exchange {DEPLOYED_KEM} made {times} times as many connections a "
        f"second as {KUDALOORS_PURE_KEM} alone."
    )
    both = suites[suites["kem"].isin(KUDALOORS_KEMS)]
    evidence = paragraph(Basis.of(run, [len(pairs)], "block").added_to(summary), unlike_code_note(run, both))
    side = side_of(ratio, "ratio", 1)
    if side is Side.BELOW:
        headline = "The hybrid key exchange lowers the connection rate"
        meaning = "That is the price of keeping a classical key exchange as a safeguard beside ML-KEM."
    elif side is Side.ABOVE:
        headline = "The hybrid key exchange had the higher connection rate"
        meaning = "The hybrid does more work, so the cause must lie in the code or in the test."
    else:
        headline = "The hybrid key exchange's cost in connection rate is open"
        meaning = (
            "This run cannot tell whether keeping a classical key exchange beside ML-KEM lowers the rate."
        )
    return Finding(headline, summary, meaning, evidence)


def _searches_of(run: LoadRun, kem: str, signature: str) -> pd.DataFrame:
    searches = run.table("trials")
    return searches[(searches["kem"] == kem) & (searches["signature"] == signature)]
