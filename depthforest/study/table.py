"""Read a CSV file as a target and the features to predict it from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.study.cells import MISSING, MISSING_NUMBER, is_one_of
from depthforest.study.columns import (
    FEW_VALUES,
    Column,
    as_categories,
    as_numbers,
    note_if_numeric,
    possible_marks,
    usual_mark,
)
from depthforest.study.sheet import Sheet, read_sheet

MIN_ROWS = 20
MAX_CLASSES = 50
DEFAULT_ROWS = 20_000
"""A study grows up to 17 forests, whose time and memory grow with the rows."""


class Table(NamedTuple):
    features: list[Column]
    target: Column
    notes: list[str]
    """What was left out or assumed."""


def read_table(
    path: Path,
    target: str,
    task: str | None = None,
    decimal: str | None = None,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    rows: int | None = None,
    seed: int = 0,
) -> Table:
    """Check the whole file, and keep a random sample of at most `rows` that have a target."""
    sheet = read_sheet(path, target)
    target, notes = sheet.name(target), sheet.notes
    ignored, as_text = set(map(sheet.name, ignore)) - {target}, set(map(sheet.name, categories))
    names = [name for name in sheet.columns if name not in ignored]
    marks = {n: [] if n in as_text else possible_marks(sheet.columns[n], decimal) for n in names}
    usual = decimal or usual_mark(sheet, marks)
    kept = _choose_rows(sheet, target, bool(marks[target]), rows or DEFAULT_ROWS, seed)

    def convert(name: str) -> Column:
        own = [usual] if usual and usual in marks[name] else marks[name]
        numbers = as_numbers(sheet, name, own, kept) if own else None
        column = numbers or as_categories(sheet, name, kept, exact=name in as_text)
        del sheet.columns[name]  # The text is larger than the numbers.
        return column

    truth = convert(target)
    if target not in as_text:
        note_if_numeric(truth, notes)
    truth, features = _as_target(path, truth, task, notes), []
    for column in (convert(name) for name in names if name != target):
        name, values, levels = column
        if np.isnan(values).all():
            notes.append(f"{name} is empty and is left out.")
        elif levels and name not in as_text and len(levels) > max(len(kept) / 2, FEW_VALUES):
            notes.append(
                f"{name} is left out: it is text, such as {levels[-1][:40]!r}, that seldom "
                "repeats (--category keeps it)."
            )
        else:
            features.append(column)
            if name not in as_text:
                note_if_numeric(column, notes)
    if not features:
        raise DepthforestError(f"{path} has no column to predict {target!r} from; add one")
    return Table(features, truth, notes)


def _choose_rows(sheet: Sheet, target: str, is_numeric: bool, most: int, seed: int) -> np.ndarray:
    spellings = MISSING_NUMBER if is_numeric else MISSING
    missing = np.concatenate([is_one_of(part, spellings) for part in sheet.columns[target].chunks])
    if missing.any():
        first = sheet.line(int(missing.argmax()))
        sheet.notes.append(
            f"Rows with no {target} are left out: {missing.sum()}, from line {first}."
        )
    rows = np.flatnonzero(~missing)
    if len(rows) < MIN_ROWS:
        raise DepthforestError(
            f"{sheet.path} has {len(rows)} rows to study; give at least {MIN_ROWS}"
        )
    if len(rows) <= most:
        return rows
    sheet.notes.append(f"A random {most} of the {len(rows)} rows are studied (--rows takes more).")
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _as_target(path: Path, column: Column, task: str | None, notes: list[str]) -> Column:
    name, values, levels = column
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        raise DepthforestError(f"{name!r} in {path} never varies; choose another --target")
    if levels and task == "regression":
        raise DepthforestError(f"{name!r} in {path} is text; leave out --task regression")
    if not levels and not task and len(distinct) <= FEW_VALUES and not (distinct % 1).any():
        notes.append(f"{name} is taken for {len(distinct)} classes (--task regression says not).")
        task = "classification"
    if not levels and task == "classification":
        levels = [f"{value:.15g}" for value in distinct]
        values = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
    if levels and len(levels) > MAX_CLASSES:
        raise DepthforestError(
            f"{name!r} in {path} has {len(levels)} classes, such as {levels[0][:40]!r}; "
            f"choose a --target of numbers, or of at most {MAX_CLASSES} classes"
        )
    return Column(name, values, levels)
