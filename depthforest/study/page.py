"""A study's figures as one HTML page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from depthforest.reports import html
from depthforest.reports.svg import svg
from depthforest.study import charts
from depthforest.study.figures import ENOUGH, Figures

ERRORS = {
    "classification": "Share of wrong classes",
    "regression": "Mean squared error",
    "depth": "Share of wrong part labels",
}


def summary(study: Figures) -> dict[str, Any]:
    """The headline figures."""
    unit, error = "frames" if study["task"] == "depth" else "rows", ERRORS[study["task"]]
    lines = {
        f"Training {unit}": study[f"training_{unit}"],
        f"Test {unit}": study[f"test_{unit}"],
        "Trees": study["trees"]["counts"][-1],
        f"Trees enough (error within {ENOUGH:.0%})": study["trees"]["enough"] or "too few to tell",
        "Best candidates a node": study["candidates"]["best"],
        f"{error}, out of bag": study["out_of_bag_error"],
        f"{error}, test": study["test_error"],
    }
    if study.get("explained_variance") is not None:
        lines["Variance explained, out of bag"] = f"{study['explained_variance']:.1%}"
    lines["Tree variance s2"] = study["correlation"]["variance"]
    lines["Tree correlation r"] = study["correlation"]["correlation"]
    return {name: html.text(value) for name, value in lines.items()}


def page(study: Figures) -> str:
    title = f"{study.get('target', 'Body parts')} in {study['source']}: a forest study"
    notes = map(html.paragraph, study.get("notes", ()))
    sections = _depth_sections(study) if study["task"] == "depth" else _table_sections(study)
    overview = html.table(("Figure", "Value"), summary(study).items())
    return html.document(title, [overview, *notes, *sections])


def _table_sections(study: Figures) -> Iterator[str]:
    error, best = ERRORS[study["task"]], study["candidates"]["best"]
    yield _curve(
        study,
        "trees",
        "Trees",
        "Out of bag, a training row is predicted only by the trees that never saw it. More trees "
        "do no harm; they stop helping where the curves level off.",
    )
    yield _curve(
        study,
        "candidates",
        "Candidates a node",
        "Each node chooses among this many random columns. Fewer make the trees less alike but "
        f"weaker. The rest of this page is about the forest with {best}.",
    )
    if study["classes"]:
        picture = svg(charts.confusion, study["confusion"], study["classes"])
        yield _section("Confusion matrix", "Test rows, shaded by share of their class.", picture)
    else:
        picture = svg(charts.observed, study["observed"], study["predicted"], study["target"])
        yield _section("Observed against predicted", "Each dot is a test row.", picture)
    columns = sorted(study["columns"], key=lambda column: -column["permutation_importance"])
    yield _section(
        "Importance of the columns",
        "Shuffling a column that does not matter costs nothing. Impurity also credits noise, "
        "most of all in columns with many values. The bars reach two standard errors each way: "
        "over the rows for shuffling, and over the trees for impurity.",
        svg(charts.importances, columns),
        (
            "Column",
            "Holds",
            "Missing",
            "Permutation",
            "Standard error",
            "Impurity",
            "Standard error",
        ),
        map(_column_row, columns),
    )
    if "partial_dependence" in study:
        yield _section(
            "Partial dependence",
            "The mean prediction when one column is set to each value and the others stay as they "
            "are. It shows what the forest does, not what causes what, and it is unreliable for "
            "columns that are strongly correlated.",
            svg(charts.partial_dependence, study),
        )
    yield _correlation(study)
    yield _section(
        "Beside other methods",
        "Plain bagging lets each node choose among all the columns. AdaBoost is scikit-learn's, "
        "with its default trees, as many as the forest has, and medians for missing values.",
        svg(charts.comparison, study["comparison"], error),
    )
    if "regions" in study:
        text = "What the forest predicts everywhere, under the training rows."
        yield _section("Decision regions", text, svg(charts.regions, study))


def _depth_sections(study: Figures) -> Iterator[str]:
    yield _curve(
        study,
        "trees",
        "Trees",
        "This is the config's first forest, as a body part classifier trained on "
        f"{study['training_frames']} of its {study['config_frames']} frames. Out of bag, a pixel "
        "is labelled only by the third of the trees that never saw its image, which is why the "
        "test error is lower.",
    )
    text = "The same trees, truncated. With more frames, deeper levels keep lowering the error."
    yield _curve(study, "depth", "Depth", text)
    text = f"Each point is a forest of {study['candidates']['trees']} trees."
    yield _curve(study, "candidates", "Candidates a node", text)
    yield _section(
        "Where the trees look",
        "For a pixel in the middle of the blue part, each dot is a probe, and its area is its "
        "share of the information gained on that part. The person faces you. The rest comes "
        "from weaker probes, and from context such as the pixel's height.",
        svg(charts.probes, study["probes"], study["body"]),
        ("Part", "Best probe (cm right, cm down)", "Share of the dots", "Share of context"),
        map(_probe_row, study["probes"], study["probes"].values()),
    )
    yield _correlation(study)


def _column_row(column: Figures) -> Sequence[Any]:
    holds = f"{len(column['categories'])} categories" if column["categories"] else "numbers"
    keys = product(("permutation", "impurity"), ("importance", "standard_error"))
    importances = (column.get(f"{kind}_{figure}") for kind, figure in keys)
    return column["name"], holds, column["missing"], *importances


def _probe_row(name: str, part: Figures) -> Sequence[Any]:
    best = ", ".join(map(html.text, part["offsets_cm"][0])) if part["shares"] else None
    return name, best, sum(part["shares"]), part["context_share"]


def _curve(study: Figures, key: str, setting: str, text: str) -> str:
    curve = study[key]
    rows = list(zip(curve["counts"], curve["out_of_bag"], curve["test"], strict=True))
    picture = svg(charts.errors, curve, setting, ERRORS[study["task"]])
    heads = setting, "Out of bag", "Test"
    return _section(f"Error against {setting.lower()}", text, picture, heads, rows)


def _correlation(study: Figures) -> str:
    spread = study["correlation"]
    residual = "prediction minus the truth"
    if study["task"] != "regression":
        residual = "class probabilities minus the one-hot class"
    return _section(
        "Tree variance and correlation",
        f"On the test data, one tree's residuals (its {residual}) have variance s² = "
        f"{html.text(spread['variance'])}, and two trees' have correlation r = "
        f"{html.text(spread['correlation'])}. Averaging removes only the uncorrelated part.",
        svg(charts.correlation, spread),
    )


def _section(
    title: str,
    text: str,
    picture: bytes,
    heads: Sequence[str] = (),
    rows: Iterable[Sequence[Any]] = (),
) -> str:
    parts = [html.heading(title), html.paragraph(text), html.picture(picture, title)]
    if heads:
        parts.append(html.details("Numbers", html.table(heads, rows)))
    return "\n".join(parts)
