"""The shared exhibits work on each run that they suit, and tell any other which run they need."""

import pytest
from support.saved_numbers import opened

from pqlab.errors import PqlabError
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.breakdown import breakdown_figure, breakdown_table, breakdown_text
from pqlab.tls.exhibits.five_g import NOT_5G, forwarders_table
from pqlab.tls.exhibits.timeline import power_over_time

NOT_TLS = ["primitives", "sidecar", "hoque2026"]
BREAKDOWNS = [breakdown_figure, breakdown_table, breakdown_text]


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", BREAKDOWNS)
@pytest.mark.parametrize("study", ["network", "load"])
def test_a_tls_run_without_a_breakdown_is_told_which_runs_have_one(exhibit, study):
    with pytest.raises(
        PqlabError, match=f"needs a handshakes or a harness run, and {study} is a {study} run"
    ):
        exhibit(opened(study))


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", BREAKDOWNS)
@pytest.mark.parametrize("name", NOT_TLS)
def test_a_breakdown_needs_measured_handshakes(exhibit, name):
    with pytest.raises(PqlabError, match=f"needs a measured run of TLS handshakes, and {name} is"):
        exhibit(opened(name))


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", [power_over_time, forwarders_table])
@pytest.mark.parametrize("name", ["harness", "load", *NOT_TLS])
def test_an_exhibit_of_looping_clients_refuses_other_results(exhibit, name):
    with pytest.raises(PqlabError, match="needs a measured run of the handshakes or the network study"):
        exhibit(opened(name))


@pytest.mark.fast
def test_the_forwarders_table_takes_a_network_run():
    assert NOT_5G in repr(forwarders_table(opened("network")))


@pytest.mark.parametrize(
    ("trials", "says"),
    [
        ({"first": 9999}, "from 9999 on"),
        ({"first": 3, "last": 2}, "from 3 to 2"),
        ({"last": 0}, "from 1 to 0"),
    ],
)
def test_a_timeline_of_no_trial_is_refused_with_the_numbers_that_there_are(reference, trials, says):
    with pytest.raises(PqlabError, match=f"no trial {says}. Choose `first` and `last` from 1 to"):
        power_over_time(reference, **trials)


@pytest.mark.parametrize("name", ["harness", "load", *NOT_TLS])
def test_results_of_any_study_get_a_caption_with_their_provenance(name):
    results = opened(name)
    caption = labels.caption(results, "its claims.", ["latency_ms"], marks="")
    assert caption == f"Its claims. {results.provenance()} {unlike_code_note(results)}".strip()


def test_a_caption_counts_the_trials_of_the_runs_own_cells():
    run = opened("network")
    note = labels.intervals_note(run, [], "Bars are")
    assert note.startswith("Bars are 95% t intervals (on the log scale")
    assert note.endswith("across 5 replicates, over 5 trials a cell.")
