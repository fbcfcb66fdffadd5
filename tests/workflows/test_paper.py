"""The whole road: notebook, SSH, agent, run folder, tables, figures, PDF."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pypdf
import pytest
from support.commands import ONE_CELL, as_options, assert_refused, pqlab_command, wait_until
from support.labs import UNSHARE, closed_port, require_user_namespaces
from support.mac import simulated_mac
from support.paths import BIN, REFERENCE, REFERENCE_5G
from support.pdfs import needs_latex, supplement_of, text_of
from support.run_folders import saved_numbers
from support.sensors import stand_in_pi, write_tree

import pqlab
from pqlab.workflows.paper.documents import compile_pdfs

AWKWARD = "=pi_#1 $x$ & *y* <z> @a \\b"
# A paper takes several times as long beside a test that compiles the agent.
BUILD_TIMEOUT_S = 900


def build(*arguments):
    result = pqlab_command("paper", *arguments, timeout=BUILD_TIMEOUT_S)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    return Path(result.stdout.strip())


@pytest.fixture(scope="module")
def reference_build(tmp_path_factory):
    """The paper of every reference run, built once on a simulated Mac without a network."""
    require_user_namespaces()
    folder = tmp_path_factory.mktemp("reference-build")
    own_home = {"HOME": str(tmp_path_factory.mktemp("home"))}
    # In a new network namespace even loopback is down, so any connection would fail.
    command = [*UNSHARE, "--net", BIN / "pqlab", "paper", "--from", REFERENCE.parent, "--out", "a {b}"]
    with simulated_mac() as mac:
        built = subprocess.run(
            command,
            cwd=folder,
            env=mac.variables | own_home,
            capture_output=True,
            text=True,
            timeout=BUILD_TIMEOUT_S,
        )
        assert built.returncode == 0, built.stderr
        assert mac.missed() == set()
    assert "Warning" not in built.stderr
    assert [entry.name for entry in folder.iterdir()] == ["a {b}"]
    return folder / "a {b}"


@pytest.mark.extra  # So that it shares its build with the test of LaTeX.
def test_stored_runs_become_the_paper_without_any_network_linux_or_liboqs(reference_build):
    out = shutil.copytree(reference_build, Path("a {b}"))
    paper = text_of(out / "paper.pdf")
    supplement = text_of(out / "supplement.pdf")
    text = f"{paper} {supplement}"
    for section in ("Abstract", "related work", "Validation", "Choosing a suite", "Threats", "Conclusion"):
        assert section in paper
    for section in ("Published beside measured", "Every claim and its test", "Deviations", "Limits"):
        assert section in supplement
    pages = [page.extract_text() for page in pypdf.PdfReader(out / "paper.pdf").pages]
    assert any(re.search(r"^References$", page, re.MULTILINE) for page in pages[:12])
    assert len(json.loads((out / "text/contents.json").read_text())["findings"]) == 5
    assert not re.search(r"\b[mμ]J\b", paper)  # These runs' energy is from a model.
    assert "Not available" not in paper
    assert "one machine, emulated RAN" in text
    attempted = f"{pqlab.load(REFERENCE_5G).table('summary')['attempted'].sum():,}"
    assert f"Of {attempted} attempts" in paper
    assert rf"\newcommand{{\pqSetupAttempted}}{{{attempted}}}" in (out / "numbers.tex").read_text()
    assert not re.search("(was|were) not run", text)
    assert "Where the choice of suite matters" in text
    assert "network (connections)" in (out / "tables/run-designs.json").read_text()
    assert "±" not in text
    assert "All our hosts were on one machine" in paper.partition("Introduction")[0]
    assert "We have only" not in paper
    assert not re.search(r"\b(nan|None|inf)\b", text)
    for kind, endings in (("tables", (".tex", ".csv")), ("figures", (".pdf", ".png", ".tex"))):
        assert all(it.with_suffix(end).stat().st_size for it in out.glob(f"{kind}/*.json") for end in endings)
    for study in json.loads((out / "text/contents.json").read_text())["studies"]:
        keys = [f"{study['name']}-reliability"]
        if study["name"] == "network":
            keys.append("network-connections-limits")
        assert study["exhibits"] == [{"kind": "text", "key": key} for key in keys]

    (out / "tables/claims.json").unlink()
    with pytest.raises(pqlab.PqlabError, match=r"claims\.json"):
        compile_pdfs(out)


@pytest.fixture
def awkward_lab(bench, tmp_path):
    bench.host("ue1")
    bench.host("ue2", stand_in_pi(tmp_path / "pi", 2, 5))
    return bench.testbed({"_ue1": {"ssh": "ue1"}, AWKWARD: {"role": "server", "ssh": "ue2"}})


@pytest.mark.slow
def test_a_lab_is_measured_into_a_paper_which_resumes_and_never_overwrites(bench, awkward_lab):
    arguments = [
        "--studies=handshakes",
        "--testbed",
        awkward_lab.name,
        *as_options(ONE_CELL | {"repetitions": 2, "min_duration_s": 1}),
    ]
    with subprocess.Popen(
        [BIN / "pqlab", "paper", *arguments], stderr=subprocess.PIPE, text=True, process_group=0
    ) as first:
        wait_until(
            lambda: any(map(saved_numbers, Path().glob("data/runs/*"))), "a trial is saved", patience_s=180
        )
        os.killpg(first.pid, signal.SIGINT)
        errors = first.communicate(timeout=60)[1]
    assert first.returncode != 0
    assert "Traceback" not in errors
    wait_until(lambda: not bench.agents(), "the agents end")

    pdf = build(*arguments)
    (run,) = Path("data/runs").iterdir()
    assert pqlab.load(run).integrity_warnings() == []
    assert AWKWARD.replace(" ", "") in text_of(pdf).replace(" ", "")
    assert "by its power readings" in text_of(pdf).partition("Introduction")[0]  # Energy leads the abstract.
    assert "measured energy per handshake" in text_of(supplement_of(pdf))
    assert f"\"'{AWKWARD}" in Path("paper/build/tables/setup.csv").read_text()

    build(
        "--studies=handshakes",
        "--testbed",
        "local",
        *as_options(
            ONE_CELL | {"concurrency": 2, "kems": "HQC-128", "timeout_s": 0.0005, "telemetry": False}
        ),
    )
    assert len(list(Path("data/runs").iterdir())) == 2
    assert "Of 20 attempts, 0 completed" in text_of(pdf)


@pytest.mark.slow
def test_a_build_that_fails_leaves_the_earlier_paper(bench):
    write_tree(Path("paper/build"), {".pqlab-build": "", "paper.pdf": "the earlier one"})
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": f"127.0.0.1:{closed_port()}"}})
    assert_refused(pqlab_command("paper", "--testbed", testbed), "cannot reach sshd")
    assert Path("paper/build/paper.pdf").read_text() == "the earlier one\n"


@pytest.mark.slow
def test_a_folder_of_someone_elses_files_is_not_built_into(tmp_path):
    (tmp_path / "thesis/figures").mkdir(parents=True)
    assert_refused(pqlab_command("paper", "--from", REFERENCE, "--out", "thesis"), "which pqlab did not make")
    assert (tmp_path / "thesis/figures").exists()


@pytest.mark.extra
@needs_latex
def test_every_studys_tables_figures_and_macros_compile_in_latex(reference_build):
    out = shutil.copytree(reference_build, Path("build"))
    assert "Abbasi" in text_of(compile_in_latex(out))


@pytest.mark.extra
@needs_latex
def test_awkward_names_compile_in_latex(awkward_lab):
    settings = as_options(ONE_CELL | {"min_duration_s": 1})
    out = build("--studies=handshakes", "--testbed", awkward_lab, *settings).parent
    assert "#1$x$&*y*" in text_of(compile_in_latex(out)).replace(" ", "")


def compile_in_latex(out):
    """Compile a document that has every table, figure and macro of a build, and give its PDF."""
    macros = re.findall(r"\\newcommand\{(\\\w+)\}", (out / "numbers.tex").read_text())
    body = [rf"\input{{tables/{it.stem}}}\clearpage" for it in out.glob("tables/*.tex")]
    body += [rf"\input{{figures/{it.stem}}}\clearpage" for it in out.glob("figures/*.pdf")]
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\input{numbers}\begin{document}"
    (out / "own.tex").write_text(
        "\n".join([preamble, *(rf"{macro}\par" for macro in macros), *body, r"\end{document}"])
    )
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "own.tex"], cwd=out, capture_output=True, text=True, input=""
    )
    assert result.returncode == 0, result.stdout[-2000:]
    return out / "own.pdf"
