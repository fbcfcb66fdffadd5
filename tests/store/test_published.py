"""A project's published set, as its owner typed it."""

from pathlib import Path

import pytest
from support.projects import make_project

import pqlab
from pqlab.store.published import PublishedSet

pytestmark = pytest.mark.fast


def read(table):
    Path("doe.csv").write_text(table)
    published = PublishedSet(name="doe", folder=Path(), study="s", authors="", citation="", table="doe.csv")
    return published.read_as_typed({"latency_ms"}).to_dict("list")


@pytest.mark.parametrize("total", ["Total,,30", "GRAND TOTAL:,all,30", ",Average,15", "Sum,3,30"])
def test_a_total_is_no_cell(total, capsys):
    cells = read(f"size,kex,latency_ms\n1,a,10\n2,b,20\n{total}\n")
    assert cells == {"size": [1, 2], "kex": ["a", "b"], "latency_ms": [10, 20]}
    assert "line 4" in capsys.readouterr().err


def test_a_set_of_a_built_in_study_is_read_in_the_same_way():
    make_project()
    folder = Path("data/published")
    folder.mkdir(parents=True)
    (folder / "doe.yml").write_text("{study: handshakes, table: doe.csv, authors: Doe, citation: A test}")
    (folder / "doe.csv").write_text(
        "kem;signature;concurrency;latency_ms\nX25519;ML-DSA-44;1;2,5\nTotal;;;2,5\n"
    )
    assert pqlab.load("doe").table("summary")["latency_ms"].tolist() == [2.5]


def test_a_cell_with_other_names_may_be_called_total():
    assert read("kex,phase,latency_ms\na,connect,1\na,total,3\n")["phase"] == ["connect", "total"]
