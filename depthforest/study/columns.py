"""Decide whether a column holds numbers or categories, and convert its cells."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from depthforest.errors import DepthforestError
from depthforest.study.cells import (
    MARKS,
    MISSING,
    MISSING_NUMBER,
    count_numbers,
    is_one_of,
    mask,
    raw_bytes,
    read_numbers,
    unit_key,
)
from depthforest.study.sheet import Sheet

FEW_VALUES = 10
LARGEST = 1e38
"""The forests read float32."""
DECIDING_CELLS = 20_000
"""This many cells decide how a column is read. All the others are then checked against that."""
NUMERIC_LOOK = 0.1
"""Categories get a note if this share of their cells hold a digit."""


class Column(NamedTuple):
    name: str
    values: np.ndarray
    """(N,) float64 numbers or indexes of `categories`; NaN where missing."""
    categories: list[str] | None


def possible_marks(cells: pa.ChunkedArray, decimal: str | None) -> list[str]:
    """The decimal marks that read the most cells; none if at most half are numbers."""
    counts, present = dict.fromkeys([decimal] if decimal else MARKS, 0), 0
    for chunk in cells.chunks:
        is_settled = len(set(counts.values())) == len(counts) or not any(counts.values())
        if present < DECIDING_CELLS or (not is_settled and _has_marks(chunk)):
            present += int(np.count_nonzero(~is_one_of(chunk, MISSING_NUMBER)))
            counts = {mark: count + count_numbers(chunk, mark) for mark, count in counts.items()}
    most = max(counts.values())
    return [mark for mark, count in counts.items() if count == most and 2 * most > present]


def _has_marks(cells: pa.Array) -> bool:
    return any(mark in raw_bytes(cells) for mark in b".,")


def usual_mark(sheet: Sheet, marks: dict[str, list[str]]) -> str | None:
    """The decimal mark of the columns that leave no doubt, if they agree."""
    if certain := {own[0] for own in marks.values() if len(own) == 1}:
        return certain.pop() if len(certain) == 1 else None
    numeric = (sheet.columns[name].chunks for name, own in marks.items() if own)
    has_commas = any(b"," in raw_bytes(chunk) for chunks in numeric for chunk in chunks)
    return "point" if sheet.header.separator == "," and not has_commas else None


def as_numbers(sheet: Sheet, name: str, marks: list[str], rows: np.ndarray) -> Column | None:
    """Check every cell, and convert those of `rows`. None if they are labels such as "6 months".

    With two `marks`, each cell must mean the same under both.
    """
    cells = sheet.columns[name]

    def refuse(row: int, problem: str) -> DepthforestError:
        where = f"{sheet.path} line {sheet.line(row)}"
        return DepthforestError(f"{where}: {cells[row].as_py()[:40]!r} in {name!r} {problem}")

    values, start, wrong_row = [], 0, None
    spellings: Counter[str] = Counter()
    first_rows: dict[str, int] = {}
    for chunk in cells.chunks:
        own, codes, units = read_numbers(chunk, marks[0])
        if len(marks) > 1 and _has_marks(chunk):
            differs = (own != read_numbers(chunk, marks[1])[0]) & ~np.isnan(own)
            if differs.any():
                cure = "add --decimal point or --decimal comma"
                raise refuse(start + int(differs.argmax()), f"can be read in two ways; {cure}")
        codes = np.where(np.isnan(own), len(units), codes)
        for code, count in enumerate(np.bincount(codes)[: len(units)].tolist()):
            if count and units[code] not in spellings:
                first_rows[units[code]] = start + int(np.argmax(codes == code))
            if count:
                spellings[units[code]] += count
        unread = np.flatnonzero(~(np.abs(own) <= LARGEST))
        if wrong_row is None and len(unread):
            wrong = unread[~is_one_of(chunk.take(unread), MISSING_NUMBER)]
            wrong_row = start + int(wrong[0]) if len(wrong) else None
        first, stop = np.searchsorted(rows, (start, start + len(own)))
        values.append(own[rows[first:stop] - start])
        start += len(own)

    unit = max(spellings, key=spellings.__getitem__, default="")
    others = [other for other in spellings if unit_key(other) != unit_key(unit)]
    is_rare = 10 * sum(spellings[other] for other in others) <= spellings.total()
    if others and not is_rare and len(cells.unique()) <= 2 * FEW_VALUES:
        return None
    if others and 2 * spellings[unit] <= spellings.total() and unit.isalpha():
        return None  # Codes such as 3A and 12F.
    cure = "or give the column to --category or --ignore"
    if wrong_row is not None:
        problem = f"is not a number like the others there; correct or empty it, {cure}"
        raise refuse(wrong_row, problem)
    if others:
        usual = f"are in {unit!r}" if unit else "have no unit"
        raise refuse(
            first_rows[others[0]], f"differs from most there, which {usual}; fix it, {cure}"
        )
    if len(spellings) > 1:
        sheet.notes.append(f"In {name}, {_listed(spellings)} are taken for the same unit.")
    return Column(name, np.concatenate(values), None)


def as_categories(sheet: Sheet, name: str, rows: np.ndarray, exact: bool) -> Column:
    """Number the texts of `rows` in alphabetical order.

    Unless the user asked for `exact` categories, words that differ only in letter case are one.
    """
    encoded = take(sheet.columns[name], rows).dictionary_encode()
    texts, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    counts = np.bincount(codes, minlength=len(texts))
    spellings: dict[str, list[str]] = {}
    keys = [text if exact or _case_matters(text) else text.casefold() for text in texts]
    for index in np.argsort(-counts, kind="stable"):
        if texts[index].casefold() not in MISSING:
            spellings.setdefault(keys[index], []).append(texts[index])
    if merged := next((own for own in spellings.values() if len(own) > 1), None):
        sheet.notes.append(
            f"In {name}, letter case is ignored, so {_listed(merged)} are one category "
            "(--category keeps them apart)."
        )
    order = sorted(spellings, key=spellings.__getitem__)
    numbers = {key: float(number) for number, key in enumerate(order)}
    values = np.array([numbers.get(key, np.nan) for key in keys])[codes]
    return Column(name, values, [spellings[key][0] for key in order])


def note_if_numeric(column: Column, notes: list[str]) -> None:
    """Say so when cells that look like numbers have become categories."""
    name, values, categories = column
    if not categories:
        return
    texts, codes = pa.array(categories), values[~np.isnan(values)].astype(int)
    if mask(pc.match_substring_regex(texts, r"\d"))[codes].mean() >= NUMERIC_LOOK:
        examples = _listed(dict.fromkeys((categories[0], categories[-1])))
        notes.append(
            f"{name} is read as {len(categories)} categories, such as {examples}, because its "
            "cells are not numbers in one unit (--category drops this note)."
        )


def take(cells: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    """The cells of ascending `rows`. Arrow's own `take` would first copy the whole column."""
    wanted = np.zeros(len(cells), bool)
    wanted[rows] = True
    return cells.filter(wanted).combine_chunks()


def _case_matters(text: str) -> bool:
    """Grades and genotypes, such as a, A and Aa, repeat one letter."""
    return len({letter for letter in text.casefold() if letter.isalpha()}) < 2


def _listed(texts: Iterable[str]) -> str:
    return " and ".join(repr(text[:40]) for text in list(texts)[:4])
