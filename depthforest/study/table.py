"""A CSV file as the numbers and categories that a forest takes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.study.cells import MARKS, MISSING, MISSING_NUMBER, read_numbers
from depthforest.study.sheet import Sheet, read_sheet

MIN_ROWS = 20
MAX_CLASSES = 50
FEW_VALUES = 10
"""A target of up to this many whole numbers is taken for classes."""
LARGEST = 1e38
Readings = dict[str, dict[str, tuple[float, str]]]
"""For each decimal mark, the value and unit of those of a column's cells that it can read."""


class Column(NamedTuple):
    name: str
    values: np.ndarray
    """(N,) float64 numbers or indexes of `categories`; NaN where missing."""
    categories: list[str] | None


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
) -> Table:
    sheet = read_sheet(path, target)
    target, notes = sheet.name(target), list(sheet.notes)
    ignored, as_text = set(map(sheet.name, ignore)) - {target}, set(map(sheet.name, categories))
    names = [name for name in sheet.columns if name not in ignored]
    readings = {name: _read(sheet.columns[name], decimal) for name in names if name not in as_text}
    usual = decimal or _usual_mark(sheet, list(readings.values()))
    columns = {}
    for name in names:
        numbers = _numbers(sheet, name, readings[name], usual) if name in readings else None
        columns[name] = numbers or _categories(name, sheet.columns[name])

    truth = _as_target(path, columns.pop(target), task, notes)
    kept = ~np.isnan(truth.values)
    if not kept.all():
        first = sheet.lines[kept.argmin()]
        notes.append(f"Rows with no {target} are left out: {(~kept).sum()}, from line {first}.")
    if kept.sum() < MIN_ROWS:
        raise DepthforestError(f"{path} has {kept.sum()} rows to study; give at least {MIN_ROWS}")
    features = []
    for name, values, levels in columns.values():
        if np.isnan(values[kept]).all():
            notes.append(f"{name} is empty and is left out.")
        elif levels and name not in as_text and len(levels) > max(kept.sum() / 2, FEW_VALUES):
            notes.append(f"{name} is left out: its text seldom repeats (--category keeps it).")
        else:
            features.append(Column(name, values[kept], levels))
    if not features:
        raise DepthforestError(f"{path} has no column to predict {target!r} from; add one")
    return Table(features, truth._replace(values=truth.values[kept]), notes)


def _present(cells: Sequence[str]) -> set[str]:
    return {cell for cell in set(cells) if cell.casefold() not in MISSING_NUMBER}


def _read(cells: Sequence[str], decimal: str | None) -> Readings:
    """The readings by whichever marks read the most cells."""
    present = _present(cells)
    readings = {mark: read_numbers(present, mark) for mark in ([decimal] if decimal else MARKS)}
    most = max(map(len, readings.values()))
    return {mark: numbers for mark, numbers in readings.items() if len(numbers) == most}


def _usual_mark(sheet: Sheet, columns: list[Readings]) -> str | None:
    """The mark of the columns that leave no doubt, if they agree."""
    marks = {mark for readings in columns if len(readings) == 1 for mark in readings}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    has_commas = any("," in cell for readings in columns for cell in readings["point"])
    return "point" if sheet.separator == "," and not has_commas else None


def _numbers(sheet: Sheet, name: str, readings: Readings, usual: str | None) -> Column | None:
    """None for a column of text."""
    cells = sheet.columns[name]
    present = _present(cells)

    def refuse(cell: str, problem: str) -> DepthforestError:
        line = sheet.lines[cells.index(cell)]
        return DepthforestError(f"{sheet.path} line {line}: {cell[:40]!r} in {name!r} {problem}")

    numbers = readings[usual] if usual in readings else next(iter(readings.values()))
    units = Counter(numbers[cell][1] for cell in cells if cell in numbers)
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    is_text = 2 * count <= sum(cell in present for cell in cells)
    # "1 year" beside "2 years" and "6 months" are categories, not numbers with a slip.
    if is_text or (unit[:1].isalpha() and len(units) > 1):
        return None
    for cell in cells:
        if cell not in present:
            continue
        if cell not in numbers or numbers[cell][1] != unit or abs(numbers[cell][0]) > LARGEST:
            raise refuse(
                cell,
                "is not a number like the others there; correct or empty it, or give the "
                "column to --category or --ignore",
            )
        if usual not in readings and any(each[cell] != numbers[cell] for each in readings.values()):
            raise refuse(cell, "can be read in two ways; add --decimal point or --decimal comma")
    return Column(name, np.array([numbers.get(cell, (np.nan,))[0] for cell in cells]), None)


def _categories(name: str, cells: Sequence[str]) -> Column:
    levels = sorted(cell for cell in set(cells) if cell.casefold() not in MISSING)
    codes = {level: float(code) for code, level in enumerate(levels)}
    return Column(name, np.array([codes.get(cell, np.nan) for cell in cells]), levels)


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
