"""Tables with a row for each person: their folds, or what else is known of them."""

import numpy as np
import pandas as pd

from analysis.importing.cells import normal, number_in
from analysis.importing.columns import first_rows, key
from analysis.importing.files import Source, open_sheet, sheet_of
from analysis.importing.sheet import Sheet
from games.errors import InputError

# Up to this many numbers beside words may be codes, such as 1, 2 and "other".
_FEW_CODES = 2
# How a spreadsheet's last row begins if it is about everyone.
_SUMMING_UP = ("total", "totals", "grand total", "sum", "mean", "average")


def read_folds(source: Source) -> pd.Series:
    """Each participant's fold, both as text, from a table of `participant,fold`."""
    names = ("participant", "fold")
    sheet = _open(source, "folds", names)
    found = {name: column for name in names if (column := sheet.find(name))}
    if len(found) < len(names) or sheet.cells.empty:
        raise sheet.error("folds need the columns participant and fold, and a row for each person.")
    folds = pd.DataFrame({"row": sheet.cells.index, **{name: sheet.ids(column) for name, column in found.items()}})
    for name in names:
        sheet.refuse(folds, folds[name] == "", f"the {name} is empty.")
    people = key(folds["participant"])
    first = folds.take(first_rows(people)[people]).reset_index(drop=True)
    fault = "{participant!r} is in fold {fold}, but in another in row {earlier}."
    sheet.refuse(folds, folds["fold"] != first["fold"], fault, earlier=first["row"])
    return folds[list(names)].astype("str").drop_duplicates().set_index("participant")["fold"]


def read_people(source: Source) -> pd.DataFrame:
    """A participants table, indexed by `participant` as text.

    A column of numbers comes as floats, and any other as text; an empty cell is NaN in both. An id that recurs in
    several sessions becomes SESSION/ID, as it does in a trace.
    """
    sheet = _open(source, "people", ("participant", "session"))
    id_column, session_column = sheet.find("participant"), sheet.find("session")
    if id_column is None or sheet.cells.empty:
        raise sheet.error("a table of people needs the column participant, and a row for each person.")
    rows = pd.DataFrame({"row": sheet.cells.index, "participant": sheet.ids(id_column).astype("str")})
    sheet.refuse(rows, rows["participant"] == "", "the participant is empty.")
    if session_column:
        sessions = pd.Series(sheet.ids(session_column).astype("str"))
        recurs = sessions.groupby(rows["participant"]).transform("nunique") > 1
        rows["participant"] = rows["participant"].mask(recurs, sessions + "/" + rows["participant"])
    earlier = rows.groupby("participant")["row"].transform("first")
    sheet.refuse(rows, rows["row"] != earlier, "{participant!r} is already in row {earlier}.", earlier=earlier)

    people = pd.DataFrame(index=pd.Index(rows["participant"], dtype="str"))
    for name in sheet.cells.columns:
        if name and name != id_column and sheet.find(name):
            values = sheet.ids(name) if name == session_column else sheet.values(name)
            if isinstance(values, pd.Categorical):
                texts = pd.Series(values).astype("str").mask(values == "")
                values = (texts if name == session_column else _spelt_alike(texts)).array
            people[name] = values
    return people


def _spelt_alike(answers: pd.Series) -> pd.Series:
    """People type `Female`, `female` and `female.` for one answer. It gets its commonest spelling."""
    spellings = answers.value_counts().index.to_series()
    words = spellings.map(lambda text: normal(text).removesuffix("."))
    return answers.map(spellings.groupby(words).transform("first")).astype("str")


def check_covariate(name: str, values: pd.Series) -> None:
    """Refuse a column of numbers with a few words among them, since each number would become a category."""
    if values.dtype.kind in "biuf":
        return
    counts = values[values != ""].value_counts()
    counts = counts[counts > 0]
    words = [text for text in counts.index if np.isnan(number_in(str(text)))]
    if words and len(counts) - len(words) > max(_FEW_CODES, len(words)):
        listed = ", ".join(map(repr, words[:3]))
        raise InputError(f"The column {name!r} holds numbers, but also {listed}. Empty those cells, or give numbers.")


def _open(source: Source, name: str, expected: tuple[str, ...]) -> Sheet:
    sheet = sheet_of(source, name, first_row=0) if isinstance(source, pd.DataFrame) else open_sheet(source, expected)
    if len(sheet.cells) > 1 and normal(sheet.cells.iloc[-1, 0]).removesuffix(":") in _SUMMING_UP:
        sheet.cells = sheet.cells.iloc[:-1]
    return sheet
