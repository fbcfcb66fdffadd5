"""The paragraphs on how a run was measured."""

from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers
from pqlab.results import host_words
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, listed
from pqlab.tls import harness_words, run_setup
from pqlab.tls.exhibits.prose import testbed_sentences
from pqlab.tls.exhibits.suites import suites_of
from pqlab.tls.harness import USERS_OWN


@exhibit
def setup_text(run: HandshakeRun) -> Text:
    """Describe a run's testbed, its design, and what limits its results.

    Args:
        run: A measured run of the handshake study.
    """
    numbers = Numbers()
    summary = run.table("summary")
    setup = run.setup()
    suite_count = len(suites_of(summary))
    numbers.note("suites", suite_count)
    attempted = numbers.note("attempted", f"{summary['attempted'].sum():,}")
    completed = numbers.note("completed", f"{summary['completed'].sum():,}")
    numbers.note("repetitions", run.record.parameters["repetitions"])
    code = "on portable code " if run.implementations == ["portable"] else ""
    options = run_setup.describe_options(run.record.parameters)
    with_options = f", with {listed(options)}" if options else ""
    workload = _workload(run)
    paragraphs = {
        "abstract": (
            f"We measured {counted(suite_count, 'TLS 1.3 suite')} {code}over {setup['path']}{with_options}, "
            f"completing {completed} of {attempted} handshakes."
        ),
        "testbed": testbed_sentences(numbers, setup),
        "handshake": _handshake(run),
        "harness": f"In this run, {setup['harness']}.",
        **workload,
        "design": f"{_plan(run)} {_outcome(run, completed, attempted)}",
        **limits_and_advice(run, _limits(run)),
    }
    return Text("setup", paragraphs, numbers, paper_only=["abstract", "handshake", *workload, "limits"])


def _workload(run: HandshakeRun) -> dict[str, str]:
    """Make the phrases with which the paper defines the loop, latency, throughput and energy."""
    loop = "its last handshake has ended"
    if run.has_data:
        loop = "the data of its last one has arrived"
    elif run.is_quic:
        loop = "the server has confirmed its last handshake, a round trip after that ended"

    round_trips = 1 if run.is_quic else 2
    if run.record.parameters.get("hello_retry"):
        round_trips += 1

    throughput = "the UDP payload" if run.is_quic else "the TLS bytes"
    throughput += " of completed handshakes, both ways, at the server"
    energy = ""
    if run.has_data:
        throughput += ", without the data that follows"
        energy = "In this run, that is the energy of a whole connection with its data."
    return {
        "loop": loop,
        "latency": harness_words.latency_covers(run.harness, run.is_quic),
        "round trips": f"at least {counted(round_trips, 'round trip')}",
        "throughput": throughput,
        "energy": energy,
    }


def _handshake(run: HandshakeRun) -> str:
    if harness_words.checks_the_name(run.harness):
        checks = "The client checks the chain and the name, and nothing is resumed."
    else:
        checks = "The client checks the chain but not the name, and nothing is resumed."
    if run.harness.server_stack == USERS_OWN:
        return f"The server presents a chain of its own. {checks}"
    text = (
        "In the plain handshake, the server presents one certificate, issued by a CA that uses the same signature. "
        f"{checks}"
    )
    options = run_setup.describe_options(run.record.parameters)
    if options:
        text += f" This run's handshakes differed from that by {listed(options)}."
    return text


def _plan(run: HandshakeRun) -> str:
    parameters = run.record.parameters
    suites = counted(len(parameters["kems"]) * len(parameters["signatures"]), "suite")
    seeds = f"seeds {listed(run.record.seeds)}" if len(run.record.seeds) > 1 else f"seed {parameters['seed']}"
    warmup = "With no warm-up"
    if parameters["warmup_attempts"]:
        warmup = f"After {counted(parameters['warmup_attempts'], 'uncounted attempt')} each"
    attempts = counted(parameters["attempts"], "attempt")
    return (
        f"The plan was {suites} at C = {listed(parameters['concurrency'])}, in {describe_blocks(run)}. "
        f"Blocks were shuffled with {seeds}. {warmup}, the clients went on until each "
        f"had made {attempts} and {parameters['min_duration_s']:g} s had passed, with a timeout of "
        f"{parameters['timeout_s']:g} s."
    )


def _outcome(run: HandshakeRun, completed: str, attempted: str) -> str:
    trials = counted(int(run.table("summary")["trials"].sum()), "trial")
    text = f"In {trials}, {completed} of {attempted} attempts completed."
    if run.record.has_energy_pass:
        text += (
            f" Power and energy come from a separate pass, in unbroken windows of "
            f"{run.record.parameters['energy_window_s']:g} s with idle windows between them."
        )
    aborted = len(run.table("aborted"))
    if aborted:
        text += f" A further {counted(aborted, 'start')} of a trial did not finish, and no table counts them."
    return text


def _limits(run: HandshakeRun) -> list[str]:
    limits = [_limit_of_path(run)]
    if run.harness.server_stack != "agent":
        limits.append(
            "The server kept no record of its connections, so throughput, RTT and retransmissions are missing."
        )
    if run.is_quic:
        limits.append("Retransmissions are TCP's, so this run over QUIC has none to count.")
    if run.record.ends_share_a_machine:
        limits.append("Client and server shared one machine, and competed for its cores.")
    if not any("Raspberry Pi" in (host.cpu or "") for host in run.record.hosts.values()):
        limits.append("No host identified itself as a Raspberry Pi.")
    for finding in run.record.findings:
        # Beside the user's own server, the testbed's server takes no part.
        is_of_unused_host = finding.host == run.server and run.harness.server_stack == USERS_OWN
        if not is_of_unused_host:
            limits.append(f"Before the run, on {host_words.host_in_words(finding.host)}, {finding.detail}.")
    return limits


def _limit_of_path(run: HandshakeRun) -> str:
    if run.record.path == "external":
        return "Nothing is known of the path to the server, so nothing here counts as a 5G measurement."
    if run.five_g:
        return run.five_g.ran_limit()
    return "These handshakes crossed no 5G core and no radio, so nothing here is a 5G measurement."
