"""Make the figure, the table and the number of main.tex, in the folder `generated` beside it."""

from pathlib import Path

import seaborn as sns

import pqlab
from pqlab import report

here = Path(__file__).resolve().parent

# This is pqlab's reference run, and not your measurement. Name one of your own in data/runs, and then
# remove the words that say so, here and in main.tex.
run = pqlab.load(here.parent / "data/reference/handshakes")
whose = "The data are pqlab's reference run."

paper = report.Paper(here / "generated", width="column", font="STIXGeneral", font_size=9)
kems = ["X25519", "ML-KEM-512"]

# The figure. A trial is one measurement of one suite at one number of clients.
trials = run.table("trials")
trials = trials[trials["kem"].isin(kems) & (trials["signature"] == "ML-DSA-44")]
with paper.styled():
    plot = sns.pointplot(
        trials,
        x="concurrency",
        y="latency_ms",
        hue="kem",
        palette=report.palette(kems),
        errorbar=report.t_bounds(trials, "latency_ms"),
    )
    plot.set(xlabel="Clients", ylabel="Latency (ms)")
    plot.legend(title=None)
caption = f"Mean latency of a handshake with ML-DSA-44. Bars are 95% t intervals. {whose}"
paper.add(plot, key="latency", caption=caption, run=run)

# The table. The summary has the mean of those trials, with the ends of its interval.
summary = run.table("summary")
one_client = summary[summary["kem"].isin(kems) & (summary["concurrency"] == 1)]
columns = ["kem", "signature", "latency_ms", "latency_ms_ci_low", "latency_ms_ci_high"]
caption = f"Mean latency with one client, and its 95% interval. {whose}"
paper.add(one_client[columns], key="one-client", caption=caption, run=run)

# The number.
number = paper.number(
    "ML-KEM latency", run, "latency_ms", kem="ML-KEM-512", signature="ML-DSA-44", concurrency=1
)
print(number)
