"""A study's figures as SVG pictures."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from depthforest.reports.svg import BLUE, GREY, ORANGE
from depthforest.skeleton import PART
from depthforest.study.figures import Figures

MAX_BARS = 25
MAX_LINES = 6
METHODS = {
    "single_tree": "Single tree",
    "bagging": "Plain bagging",
    "adaboost": "AdaBoost",
    "forest": "Forest",
}


def _short(names: Sequence[str]) -> list[str]:
    return [name if len(name) <= 24 else f"{name[:23]}…" for name in names]


def errors(figure: Figure, curve: Figures, setting: str, error: str) -> None:
    axes, counts = figure.subplots(), curve["counts"]
    marker = "o" if len(counts) <= 40 else ""
    for key, label, colour in (("out_of_bag", "Out of bag", BLUE), ("test", "Test", ORANGE)):
        axes.plot(counts, np.array(curve[key], float), marker=marker, ms=4, c=colour, label=label)
    lowest = curve["out_of_bag"][counts.index(curve["best"])]
    axes.plot(curve["best"], lowest, "*", ms=15, c="black", label=f"Best: {curve['best']}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if counts[-1] > len(counts):
        axes.set_xscale("log")
        axes.set_xticks(counts, list(map(str, counts)))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel=setting, ylabel=error)
    axes.legend()


def correlation(figure: Figure, spread: Figures) -> None:
    axes, counts = figure.subplots(), range(1, len(spread["measured"]) + 1)
    axes.margins(y=0.3)
    axes.plot(counts, spread["measured"], c=BLUE, lw=2.5, label="Measured")
    axes.plot(counts, spread["predicted"], "--", c=ORANGE, label="r s² + (1 - r) s² / T")
    floor = spread["correlation"] * spread["variance"]
    axes.axhline(floor, c=GREY, ls=":", label="r s², the limit for many trees")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Trees, T", ylabel="Variance of the residuals", ylim=(0, None))
    axes.legend()


def comparison(figure: Figure, errors: Figures, error: str) -> None:
    figure.set_figheight(2.3)
    axes, values = figure.subplots(), [errors[key] for key in METHODS]
    bars = axes.barh(list(METHODS.values()), [v or 0 for v in values], color=[GREY] * 3 + [BLUE])
    labels = ["no better than chance" if v is None else f"{v:.4g}" for v in values]
    axes.bar_label(bars, labels, padding=4)
    axes.set(xlabel=f"{error}, on the test rows", ylim=(3.6, -0.6))
    axes.margins(x=0.15)


def importances(figure: Figure, columns: list[Figures]) -> None:
    shown = columns[:MAX_BARS]
    figure.set_figheight(1 + 0.24 * len(shown))
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, kind, colour in ((left, "permutation", BLUE), (right, "impurity", ORANGE)):
        values = [column[f"{kind}_importance"] for column in shown]
        errors = np.array([column.get(f"{kind}_standard_error") for column in shown], float)
        axes.barh(range(len(shown)), values, xerr=2 * errors, capsize=2, color=colour)
    left.set_yticks(range(len(shown)), _short([column["name"] for column in shown]))
    left.set(xlabel="Rise in out-of-bag error when shuffled", ylim=(len(shown) - 0.4, -0.6))
    right.set(xlabel="Share of the drop in impurity")


def partial_dependence(figure: Figure, study: Figures) -> None:
    curves, classes = study["partial_dependence"], study["classes"]
    across = min(len(curves), 3)
    down = -(-len(curves) // across)
    figure.set_figheight(0.6 + 2.4 * down)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    # Of many classes, draw those whose probability moves most.
    swings = np.max([np.ptp(curve["predicted"], axis=0) for curve in curves], axis=0)
    shown = np.sort(np.argsort(-swings, kind="stable")[:MAX_LINES])
    categories = {column["name"]: column["categories"] for column in study["columns"]}
    for axes, curve in zip(panels, curves, strict=False):
        values, predicted = curve["values"], np.array(curve["predicted"])[:, shown]
        if levels := categories[curve["column"]]:
            lines = axes.plot(predicted, "o")
            names = _short([levels[int(value)] for value in values])
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right", size=8)
            axes.margins(x=0.15)
        else:
            lines = axes.plot(values, predicted, ".-")
        axes.set_xlabel(_short([curve["column"]])[0])
    for axes in panels[len(curves) :]:
        axes.set_axis_off()
    for axes in panels[::across]:
        axes.set_ylabel("Probability" if classes else _short([study["target"]])[0])
    if classes:
        names = _short([classes[index] for index in shown])
        figure.legend(lines, names, loc="outside upper center", ncols=3)


def observed(figure: Figure, truth: list[float], predicted: list[float], target: str) -> None:
    figure.set_size_inches(5.5, 5)
    axes, name = figure.subplots(), _short([target])[0]
    axes.axline((truth[0], truth[0]), slope=1, c=GREY, ls=":")
    axes.scatter(truth, predicted, s=14, c=BLUE, alpha=0.6, linewidths=0)
    axes.set(xlabel=f"Observed {name}", ylabel=f"Predicted {name}")


def confusion(figure: Figure, rows: list[list[int]], classes: list[str]) -> None:
    counts, side = np.array(rows), min(3.5 + 0.3 * len(classes), 12)
    figure.set_size_inches(side + 0.6, side)
    axes, shares = figure.subplots(), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    for row, column in np.argwhere(counts):
        ink = "white" if shares[row, column] > 0.5 else "black"
        size = 10 if len(classes) <= 15 else 6
        axes.text(column, row, counts[row, column], ha="center", va="center", c=ink, size=size)
    axes.set_xticks(range(len(classes)), _short(classes), rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), _short(classes))
    axes.set(xlabel="Predicted", ylabel="Observed")


def regions(figure: Figure, study: Figures) -> None:
    figure.set_figheight(5.5)
    axes, plane, classes = figure.subplots(), study["regions"], study["classes"]
    colours: dict[str, Any] = {"vmin": min(plane["observed"]), "vmax": max(plane["observed"])}
    if classes:
        palette = matplotlib.colormaps["tab10" if len(classes) <= 10 else "turbo"]
        listed = palette(
            range(len(classes)) if palette.N == 10 else np.linspace(0, 1, len(classes))
        )
        colours = {"cmap": ListedColormap(listed), "vmin": -0.5, "vmax": len(classes) - 0.5}
    grid = plane["x"], plane["y"], plane["predicted"]
    axes.pcolormesh(*grid, alpha=0.4 if classes else 1, rasterized=True, **colours)
    x, y = np.array(plane["points"], float).T
    dots = axes.scatter(x, y, 16, plane["observed"], edgecolors="white", linewidths=0.4, **colours)
    bar = figure.colorbar(dots, label=_short([study["target"]])[0])
    if classes:
        bar.set_ticks(range(len(classes)), labels=_short(classes))
    for axis, column in zip((axes.xaxis, axes.yaxis), study["columns"], strict=True):
        axis.set_label_text(_short([column["name"]])[0])
        if levels := column["categories"]:
            step = -(-len(levels) // 12)
            axis.set_ticks(range(0, len(levels), step), _short(levels[::step]))


def probes(figure: Figure, parts: Figures, body: Figures) -> None:
    figure.set_size_inches(9, 13)
    labels = np.array(body["parts"])
    shades = ListedColormap(["white", "#d5d9de", BLUE])
    panels = figure.subplots(6, 6).ravel()
    for axes in panels:
        axes.set_axis_off()
    in_pairs = sorted(parts, key=lambda name: PART[name.replace("right_", "left_")])
    for axes, name in zip(panels, [*in_pairs[1:], in_pairs[0]], strict=False):
        part, own = parts[name], labels == PART[name]
        axes.imshow(own + 1 * (labels > 0), cmap=shades, vmin=0, vmax=2, interpolation="none")
        centre = np.argwhere(own if own.any() else labels).mean(axis=0)[::-1]
        points = centre + np.reshape(part["offsets_cm"], (-1, 2)) / body["cell_cm"]
        areas = 1100 * np.array(part["shares"])
        axes.scatter(*points.T, areas, ORANGE, alpha=0.7, linewidths=0)
        axes.set(xlim=(-4, labels.shape[1] + 4), ylim=(len(labels) + 2, -8))
        axes.set_title(name.replace("_", " "), size=9)
