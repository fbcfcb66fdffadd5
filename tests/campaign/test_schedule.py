"""The order of trials, replacement blocks, and what is left after an interruption."""

import itertools
from collections import Counter
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.analysis.disturbance import signs_of_disturbance
from pqlab.campaign.schedule import BlockContents, Schedule
from pqlab.errors import PqlabError
from pqlab.records import DisturbanceLimits, OutsideUse
from pqlab.store.format import IDLE, SavedTrial
from pqlab.store.manifest import Design

pytestmark = pytest.mark.fast

GRID = [{"kem": kem, "concurrency": clients} for kem in "abcde" for clients in (1, 4)]
CONTENTS = BlockContents(cells=[*GRID, IDLE], control_cells=GRID[:2], compared_columns=["kem"])
WITH_ENERGY = BlockContents(cells=GRID, energy_cells=GRID, compared_columns=["kem"])
QUIET = OutsideUse(capacity_ms=200, steal_ms=0, other_cpu_ms=0)
STOLEN = OutsideUse(capacity_ms=200, steal_ms=70, other_cpu_ms=0)


def design_of(contents, replicates=1, blocks=3, replacements=0):
    return Design(
        replicates=replicates,
        timing_blocks=blocks,
        timing_block_trials=len(contents.slots("timing")),
        energy_blocks=1,
        energy_block_trials=len(contents.slots("energy")),
        replacement_blocks=replacements,
        limits=DisturbanceLimits(),
    )


def measure(design, contents=CONTENTS, seed=1, earlier=(), disturbed=()):
    """Go through a campaign without hosts, and list the trials that it would save."""
    saved = list(earlier)
    schedule = Schedule(design, seed, saved)
    for replicate in schedule.replicates:
        while blocks := schedule.next_blocks(replicate):
            for trial in schedule.missing_trials(blocks, contents):
                use = STOLEN if trial.repetition in disturbed else QUIET
                saved.append(SavedTrial.model_construct(**asdict(trial), outside_use={"server": use}))
                schedule.note_saved(saved[-1])
    return saved


def described(trials):
    return [(t.number, t.replicate, t.repetition, t.purpose, t.replaces, t.cell) for t in trials]


@given(st.integers(0, 2**63 - 2), st.integers(1, 3), st.integers(1, 4))
def test_each_block_holds_every_cell_once_in_an_order_that_the_seed_fixes(seed, replicates, blocks):
    design = design_of(CONTENTS, replicates, blocks)
    trials = measure(design, seed=seed)
    assert described(trials) == described(measure(design, seed=seed))
    assert described(trials) != described(measure(design, seed=seed + 1))
    assert [trial.number for trial in trials] == list(range(1, 13 * blocks * replicates + 1))
    assert len(trials) == Schedule(design, seed, []).count_planned()
    assert set(Counter((t.repetition, t.purpose, str(t.cell)) for t in trials).values()) == {1}
    assert {(t.replicate, t.repetition) for t in trials} == {
        (1 + block // blocks, block + 1) for block in range(blocks * replicates)
    }


def test_suites_of_one_load_lie_together_and_their_order_varies():
    trials = [trial for trial in measure(design_of(CONTENTS, blocks=9)) if trial.cell != IDLE]
    stretches = itertools.groupby(trials, lambda trial: (trial.repetition, trial.cell["concurrency"]))
    orders = [tuple((trial.cell["kem"], trial.purpose) for trial in stretch) for _, stretch in stretches]
    assert [len(order) for order in orders] == [6] * 18
    assert len(set(orders)) > 15


def test_the_energy_pass_comes_last_with_each_window_between_two_idle_ones():
    trials = measure(design_of(WITH_ENERGY, blocks=2), WITH_ENERGY)
    assert [trial.purpose for trial in trials] == ["timing"] * 20 + ["energy"] * 14
    assert "".join("i" if trial.cell == IDLE else "w" for trial in trials[20:]) == "iwwwwiwwwwiwwi"


@pytest.mark.parametrize(
    ("disturbed", "replaced"),
    [((), {}), ((2,), {4: 2}), ((2, 4), {4: 2, 5: 4}), (range(99), {4: 1, 5: 2})],
    ids=["none", "one", "its replacement too", "all, so the limit counts"],
)
def test_a_disturbed_block_is_kept_and_replaced_up_to_the_limit(disturbed, replaced):
    design = design_of(CONTENTS, replacements=2)
    trials = measure(design, disturbed=disturbed)
    assert {t.repetition: t.replaces for t in trials} == {1: None, 2: None, 3: None} | replaced
    assert len(trials) == 13 * (3 + len(replaced))
    assert Schedule(design, 1, trials).count_planned() == 13 * 3


@given(st.data())
def test_resuming_at_any_point_measures_what_an_unbroken_run_would(data):
    design = design_of(WITH_ENERGY, replicates=2, blocks=2, replacements=1)
    whole = measure(design, WITH_ENERGY, disturbed=(1, 7))
    stopped = whole[: data.draw(st.integers(0, len(whole)))]
    resumed = measure(design, WITH_ENERGY, earlier=stopped, disturbed=(1, 7))
    assert described(resumed) == described(whole)


def test_more_repetitions_go_to_every_replicate_under_new_block_numbers():
    earlier = measure(design_of(CONTENTS, replicates=2, blocks=2))
    trials = measure(design_of(CONTENTS, replicates=3, blocks=3), earlier=earlier)
    blocks = {trial.repetition: trial.replicate for trial in trials}
    assert blocks == {1: 1, 2: 1, 3: 2, 4: 2, 5: 1, 6: 2, 7: 3, 8: 3, 9: 3}


@pytest.mark.parametrize(
    ("use", "trials", "signs"),
    [
        (OutsideUse(capacity_ms=200, steal_ms=9, other_cpu_ms=19), 400, []),
        (OutsideUse(capacity_ms=200, steal_ms=12), 400, ["steal time"]),
        (OutsideUse(capacity_ms=200, other_cpu_ms=22), 400, ["other programs"]),
        (OutsideUse(capacity_ms=200, throttled=True), 1, ["throttling"]),
        (OutsideUse(capacity_ms=5, steal_ms=10, other_cpu_ms=10), 1, []),
        (OutsideUse(capacity_ms=200), 400, []),
    ],
    ids=["under both limits", "steal", "others", "throttled", "one tick in a tiny trial", "unknown"],
)
def test_a_block_is_disturbed_if_a_sign_is_over_its_limit_on_any_host(use, trials, signs):
    block = [{"client": QUIET, "server": use}] * trials
    assert signs_of_disturbance(block, DisturbanceLimits()) == signs


def test_cells_that_would_never_fill_a_block_are_refused():
    schedule = Schedule(design_of(CONTENTS), seed=1, saved=[])
    schedule.require_same_sizes(CONTENTS)
    with pytest.raises(PqlabError, match="timing blocks have 13 trials, but the study now gives 10"):
        schedule.require_same_sizes(BlockContents(cells=GRID))
