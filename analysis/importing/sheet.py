"""A table as a user gave it: its columns as text or numbers, and errors and notes that name its rows."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.importing.cells import cell_text, heading, is_missing_number, normal, number_in
from analysis.importing.columns import MISSING_SPELLINGS, labelled, recode, without_unused
from games.arrays import Bools, Floats
from games.errors import InputError
from games.tables import unguard

_ROWS_NAMED = 5
# Among words, "none" is an answer.
_NO_VALUE = frozenset({"", "NA", "<NA>", "NaN", "nan", "#N/A", "NULL", "."})
_TRUTH = {"true": 1.0, "false": 0.0}
_WHOLE = re.compile(r"\d+(\.0)?")
_POINTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
_PLAIN_NUMBER = r"-?[0-9]{1,30}(\.[0-9]+)?"


def _plain_numbers(cells: pd.Categorical) -> tuple[Floats, Bools]:
    """The number in each category that is written as programs write one, and which categories are not."""
    plain = np.asarray(cells.categories.str.fullmatch(_PLAIN_NUMBER), dtype=bool)
    values = np.full(len(plain), np.nan)
    values[plain] = cells.categories[plain].astype("float64[pyarrow]")
    return values, ~plain


@dataclass
class Sheet:
    """`cells` is indexed by the rows' numbers in the file."""

    name: str
    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    # Whether the cells were written for a spreadsheet, with an apostrophe before what would run as a formula.
    guarded: bool = False
    decimal_comma: bool = False

    def find(self, name: str) -> str | None:
        """The column of that name, in whatever letter case."""
        names = self.cells.columns.tolist()
        found = [each for each in names if each == name] or [each for each in names if heading(each) == heading(name)]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are named {name!r}. Rename or remove all but one.")
        return found[0] if found else None

    def holds_single_values(self, column: str) -> bool:
        cells = self.cells[column]
        return cells.dtype != object or all(issubclass(kind, Hashable) for kind in set(map(type, cells)))

    def text(self, column: str) -> pd.Categorical:
        cells = self.cells[column]
        if not self.holds_single_values(column):
            raise self.error(f"the column {column!r} holds lists or records, not single values.")
        codes, values = (cells.cat.codes, cells.cat.categories) if cells.dtype == "category" else cells.factorize()
        texts = [cell_text(value) for value in values.tolist()]
        # A missing cell has the code -1, and so takes the last label.
        return labelled(np.asarray(codes), [*(map(unguard, texts) if self.guarded else texts), ""])

    def ids(self, column: str) -> pd.Categorical:
        """Text, as written. But one empty cell makes pandas write a whole column of ids as 1.0, 2.0, ...

        Among ids that are all numbers, `NA` and its like are missing, and are nobody's name.
        """
        ids = self.text(column)
        given = (text for text in ids.unique() if not is_missing_number(text))
        first = next(given, "")
        if not _WHOLE.fullmatch(first):
            return ids
        texts = [first, *given]
        if not all(map(_WHOLE.fullmatch, texts)):
            return ids
        ending = ".0" if all(text.endswith(".0") for text in texts) else ""
        return recode(ids, lambda text: "" if is_missing_number(text) else normal(text).removesuffix(ending))

    def numbers(self, column: str) -> tuple[Floats, Bools]:
        """A column's numbers, and which cells hold something else. Both those and empty cells give NaN."""
        if self.cells[column].dtype.kind in "iuf":
            values = self.cells[column].to_numpy(dtype=float, na_value=np.nan)
            return np.where(np.isinf(values), np.nan, values), np.isinf(values)
        cells = self._cells_as_text(column)
        values, words = _plain_numbers(cells)
        texts = [cell_text(text) for text in cells.categories[words].tolist()]
        values[words] = [number_in(text, self.decimal_comma) for text in texts]
        words[words] = [text.lower() not in MISSING_SPELLINGS for text in texts]
        return values[cells.codes], (np.isnan(values) & words)[cells.codes]

    def values(self, column: str) -> Floats | pd.Categorical:
        """A column that has no role: numbers if it holds nothing else, and otherwise text. Missing text is empty."""
        if self.cells[column].dtype.kind in "iuf":
            return self.numbers(column)[0]
        cells = self._cells_as_text(column)
        values, words = _plain_numbers(cells)
        for place, text in zip(np.flatnonzero(words), cells.categories[words].tolist(), strict=True):
            values[place] = _TRUTH.get(normal(text), number_in(text, self.decimal_comma))
            if np.isnan(values[place]) and not is_missing_number(cell_text(text)):
                break
        else:
            if not np.isnan(values).all() or _NO_VALUE.issuperset(cells.categories):
                return values[cells.codes]
        return recode(self.text(column), lambda text: "" if text in _NO_VALUE else text)

    def _cells_as_text(self, column: str) -> pd.Categorical:
        """As `text`, but ready to be read as numbers, and not tidied where that can be spared."""
        cells = self.cells[column]
        if not (self.guarded and cells.dtype == "category"):
            return self.text(column)
        texts = without_unused(cells)
        if self.decimal_comma and texts.categories.str.contains(",").any():
            return recode(texts, lambda text: text.replace(".", "") if _POINTED_THOUSANDS.fullmatch(text) else text)
        return texts

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")

    def note(self, message: str) -> None:
        # Notes go into reports, which are passed on: they name no folder.
        self.notes.append(f"{Path(self.name).name}: {message}")

    def refuse(self, moves: pd.DataFrame, wrong: Any, fault: str, advice: str = "", **more: Any) -> None:
        """Stop if any move is `wrong`. `fault` is a template, filled in from such a move's columns and from `more`."""
        positions = np.flatnonzero(wrong)
        if not len(positions):
            return
        named = positions[np.argsort(moves["row"].to_numpy()[positions], kind="stable")[:_ROWS_NAMED]]
        lines = []
        for position, move in zip(named, moves.iloc[named].to_dict("records"), strict=True):
            facts = move | {name: pd.Series(values).iloc[[position]].tolist()[0] for name, values in more.items()}
            lines.append(f"{self.name}, row {move['row']}: {fault.format_map(facts)}")
        if len(positions) > len(named):
            lines.append(f"... and {len(positions) - len(named):,} more like these.")
        raise InputError("\n".join([*lines, advice]).strip())

    def count(self, moves: pd.DataFrame, which: Any, what: str, near: bool = False) -> None:
        """Note how many moves are `which`, if any, and name their first rows, or the rows that they are `near`."""
        which = np.asarray(which)
        if not which.any():
            return
        rows = np.unique(moves["row"].to_numpy()[which])
        named = ", ".join(map(str, rows[:_ROWS_NAMED])) + (", ..." if len(rows) > _ROWS_NAMED else "")
        place = "rows" if len(rows) > 1 else "row"
        if near:
            place = f"at or beside {place}"
        self.note(f"{what}: {which.sum():,} ({place} {named}).")

    def set_aside(self, moves: pd.DataFrame, unused: Any, what: str) -> pd.DataFrame:
        """The other moves. A note counts the `unused` ones."""
        unused = np.asarray(unused)
        if not unused.any():
            return moves
        if unused.all():
            raise self.error(f"nothing is left to analyse after setting aside {what}.")
        self.count(moves, unused, f"set aside {what}")
        return moves[~unused].reset_index(drop=True)
