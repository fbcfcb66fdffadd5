"""What is reported of stored load runs."""

import copy
import shutil
from pathlib import Path

import pytest
from support.paths import REFERENCE
from support.run_folders import edit_manifest

import pqlab
from pqlab.report import load

LOAD = REFERENCE.with_name("load")


@pytest.fixture(scope="module")
def run():
    return pqlab.load(LOAD)


@pytest.fixture
def from_a_pi(run):
    """The reference run, as if its client had been a separate Raspberry Pi."""
    folder = shutil.copytree(LOAD, Path("from-a-pi"))

    def part_the_hosts(manifest):
        manifest["hosts"]["client"] |= {"cpu": "Raspberry Pi 5", "shares_machine_with": []}
        manifest["hosts"]["server"] |= {"shares_machine_with": []}

    edit_manifest(folder, part_the_hosts)
    return pqlab.load(folder)


def test_each_pair_of_hosts_gets_a_column_and_unlike_ones_are_named(run, from_a_pi):
    table = load.hosts_table(run, from_a_pi)
    assert table.headings[1].endswith("→ the same machine")
    assert table.headings[2].startswith("Raspberry Pi 5")
    assert f"Column 2: {run.record.parameters['in_flight']} looping clients" in table.caption
    assert len(table.rows) == len(run.table("summary"))
    assert "unlike pairs were Raspberry Pi 5" in load.load_text(run, from_a_pi).paragraphs["hosts"]


def test_a_stored_run_of_two_machines_has_a_finding_with_its_tables_rate(from_a_pi):
    text = load.key_findings_text(from_a_pi)
    assert "The hosts were Raspberry Pi 5" in text.paragraphs["rate"]
    assert text.numbers["looping"] in [row[1] for row in load.key_exchanges_table(from_a_pi).rows]


@pytest.mark.fast
@pytest.mark.parametrize("exhibit", [load.hosts_table, load.load_text])
def test_every_run_must_be_of_the_load_study(run, exhibit):
    with pytest.raises(pqlab.PqlabError, match=r"needs a (measured )?load run"):
        exhibit(run, pqlab.load("hoque2026"))


@pytest.mark.fast
def test_a_table_of_no_runs_is_refused():
    with pytest.raises(pqlab.PqlabError, match="at least one load run"):
        load.hosts_table()


def test_asking_for_the_bootstrap_warns_that_the_intervals_are_t_intervals(run):
    assert "this study has t intervals only" in pqlab.load(LOAD, intervals="bootstrap").warnings()[-1]
    assert run.interval_warnings() == []


def with_kems(run, kems):
    """The run's first two suites with ECDSA, as if they had had these key exchanges."""
    summary = run.table("summary").query("signature == 'ECDSA-P-256'").head(2).assign(kem=kems)
    renamed = copy.copy(run)
    renamed.table = lambda name="summary": summary if name == "summary" else run.table(name)
    return renamed


def test_kudaloors_pair_is_read_from_the_rates_of_one_signature(run):
    assert "no rates of both" in load.load_text(with_kems(run, ["X25519", "ML-KEM-768"])).paragraphs["hybrid"]

    renamed = with_kems(run, ["X25519MLKEM768", "ML-KEM-768"])
    numbers = load.load_text(renamed).numbers
    rates = dict(load.hosts_table(renamed).rows)
    assert numbers["pure rate"] == rates["ML-KEM-768 + ECDSA-P-256"]
    assert numbers["hybrid rate"] == rates["X25519MLKEM768 + ECDSA-P-256"]
