"""What one cell means: its text, its number or its yes or no, however a person or a program wrote it."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.importing.columns import MISSING_SPELLINGS

_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"})
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def normal(text: object) -> str:
    """A word without what spreadsheets and people change freely."""
    return unicodedata.normalize("NFKC", str(text)).replace("\u200b", "").strip().casefold()


@lru_cache(maxsize=4096, typed=True)
def heading(name: object) -> str:
    """`Response ms` and `response_ms` name the same column."""
    return re.sub(r"[\s_-]+", "_", normal(name))


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\xa0", " ").strip()
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)


def number_in(text: str, decimal_comma: bool = False) -> float:
    """The finite number that a cell holds, or NaN."""
    text = "".join(normal(text).removeprefix("'").replace("−", "-").split())
    if text.endswith("%"):
        return number_in(text.rstrip("%"), decimal_comma) / 100
    if accounting := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{accounting[1] or accounting[2]}"
    thousands = not decimal_comma and _THOUSANDS.fullmatch(text)
    try:
        number = float(text.replace(",", "" if thousands else "."))
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan


def flag_in(text: str) -> bool | None:
    """Whether a cell says yes. An empty one says no, and one that says neither gives None."""
    word = normal(text)
    if word in ("true", "t", "yes", "y") or number_in(word) == 1:
        return True
    if word in ("false", "f", "no", "n") or word in MISSING_SPELLINGS or number_in(word) == 0:
        return False
    return None


def is_missing_number(text: str) -> bool:
    return text.lower() in MISSING_SPELLINGS or text in _SPREADSHEET_ERRORS
