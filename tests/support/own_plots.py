"""Ordinary plots, drawn as users draw them. Each function returns what they would give `paper.add`."""

import numpy as np
import pandas as pd
import seaborn as sns
import seaborn.objects as so
from matplotlib import pyplot as plt

_SIZES = np.array([1.0, 2, 4, 8])
ROWS = pd.DataFrame(
    {
        "kem": np.repeat(["X25519", "ML-KEM-768", "X25519MLKEM768"], 8),
        "signature": np.tile(np.repeat(["ECDSA-P-256", "ML-DSA-44"], 4), 3),
        "clients": np.tile(_SIZES, 6),
        "latency_ms": np.tile(_SIZES, 6) * np.repeat([1, 2, 3, 5, 8, 13], 4),
        "cpu_ms": np.arange(24.0) % 7 + 1,
    }
)


def heatmap():
    plt.figure()
    return sns.heatmap(
        ROWS.pivot_table("latency_ms", "kem", "signature"), annot=True, cbar_kws={"label": "ms"}
    )


def pairplot():
    return sns.pairplot(ROWS, hue="kem", diag_kind="hist")


def jointplot():
    return sns.jointplot(ROWS, x="clients", y="latency_ms", hue="kem")


def grid_with_suptitle():
    grid = sns.relplot(ROWS, x="clients", y="latency_ms", hue="kem", col="signature", kind="line", height=2.5)
    grid.figure.suptitle("Latency against load", y=1.03)
    return grid.set_titles("{col_name}")


def twin_axes():
    figure, left = plt.subplots()
    right = left.twinx()
    left.plot(_SIZES, label="Latency")
    right.plot(1 / _SIZES, "C1", label="Rate")
    left.set(ylabel="Latency (ms)", xlabel="Step")
    right.set(ylabel="Rate (1/s)")
    figure.legend(loc="upper center", bbox_to_anchor=(0.5, 1), bbox_transform=left.transAxes, title="Metric")
    return figure


def legend_below():
    figure, panels = plt.subplots(1, 2, figsize=(7, 3))
    for panel in panels:
        lines = panel.plot(_SIZES, np.c_[_SIZES, 2 * _SIZES])
        panel.set(xlabel="Clients")
    figure.suptitle("Two hosts")
    figure.legend(lines, ["Classical", "Hybrid"], loc="lower center", ncols=2, bbox_to_anchor=(0.5, -0.1))
    return panels


def legend_outside():
    figure, axes = plt.subplots(layout="constrained")
    axes.plot(_SIZES, label="Classical")
    figure.legend(loc="outside lower center", title="Suite")
    return figure


def legend_beside_the_panel():
    axes = sns.lineplot(ROWS, x="clients", y="latency_ms", hue="kem", errorbar=None, ax=plt.subplots()[1])
    sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1))
    return axes


def mathtext_and_log_axes():
    figure, axes = plt.subplots()
    axes.loglog(_SIZES, _SIZES**3, label=r"$\alpha = 3$")
    axes.set(xlabel=r"$n_\mathrm{clients}$", ylabel=r"$\sqrt{t}$ ($\mu$s)", title="Growth")
    axes.legend()
    figure.tight_layout()
    return axes


def colour_bar_of_two_panels():
    figure, panels = plt.subplots(1, 2)
    for panel in panels:
        image = panel.imshow(np.outer(_SIZES, _SIZES))
    figure.colorbar(image, ax=panels, label="ms")
    return figure


def pandas_bars():
    return ROWS.pivot_table("latency_ms", "kem", "signature").plot.bar()


def seaborn_objects():
    return so.Plot(ROWS, x="clients", y="latency_ms", color="kem").add(so.Dot()).label(x="Clients")


def coloured_grid():
    grid = sns.relplot(ROWS, x="clients", y="latency_ms", hue="cpu_ms", style="signature", height=3)
    return grid.set(xscale="log")


PLOTS = [
    heatmap,
    pairplot,
    jointplot,
    grid_with_suptitle,
    twin_axes,
    legend_below,
    legend_outside,
    legend_beside_the_panel,
    mathtext_and_log_axes,
    colour_bar_of_two_panels,
    pandas_bars,
    seaborn_objects,
    coloured_grid,
]
