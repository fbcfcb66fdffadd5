"""Opening and showing the reference run of the network study."""

import pytest
from support.commands import pqlab_command
from support.paths import REFERENCE

import pqlab
from pqlab.report import network

NETWORK = REFERENCE.with_name("network")


@pytest.mark.slow
def test_the_reference_run_shows_from_the_command_line():
    shown = pqlab_command("show", NETWORK)
    assert shown.returncode == 0
    for words in ("achieved_rtt_ms", "on_time_percent", "shaper: relay"):
        assert words in shown.stdout


@pytest.mark.slow
def test_the_summary_has_the_handshake_studys_columns_and_the_links():
    columns = set(pqlab.load(NETWORK).table("summary"))
    assert columns >= set(pqlab.load("hoque2026").table("summary"))
    assert columns >= {"delay_ms", "loss_percent", "mtu"}


@pytest.mark.slow
def test_a_bootstrap_over_few_trials_warns_that_the_t_intervals_were_kept():
    warnings = pqlab.load(NETWORK, intervals="bootstrap").warnings()
    assert any("keep their t intervals" in warning for warning in warnings)


def test_the_congestion_control_of_every_client_is_named():
    run = pqlab.load(NETWORK)
    server = run.record.hosts[run.server]
    client = run.record.hosts[run.clients[0]]
    hosts = {
        "server": server.model_copy(update={"congestion_control": "cubic"}),
        "first": client.model_copy(update={"congestion_control": "bbr"}),
        "last": client.model_copy(update={"congestion_control": "cubic"}),
    }
    parameters = run.record.parameters | {"congestion_control": "host"}
    run.record = run.record.model_copy(update={"hosts": hosts, "parameters": parameters})
    assert run.congestion_control == "cubic on the server and bbr or cubic on the client"


@pytest.mark.parametrize("exhibit", [network.kems_table, network.packets_table, network.packets_figure])
def test_only_the_papers_own_figures_are_shown_as_published(exhibit):
    run = pqlab.load(NETWORK)
    for other in (run, pqlab.load("hoque2026")):
        with pytest.raises(pqlab.PqlabError, match="needs a published set of the network study"):
            exhibit(run, other)
