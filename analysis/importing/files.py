"""Opening CSV, TSV, Excel and Parquet files, and finding the table in them."""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.importing.columns import where_text
from analysis.importing.sheet import Sheet, cell_text, heading
from games.errors import InputError

MAX_ROWS = 20_000_000
MAX_BYTES = 2_000_000_000  # For a workbook, once unpacked
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_HEAD_CHARACTERS = 2_000_000


def open_sheet(path: str | Path, expected: Collection[str] = ()) -> Sheet:
    """The header is the row, of the first few, that has most of the `expected` column names."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder: name the files in it." if path.is_dir() else f"There is no file {path}.")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty.")
    check_size(str(path), size=size)
    suffix = path.suffix.lower()
    read = _read_parquet if suffix == ".parquet" else _read_workbook if suffix in _WORKBOOKS else _read_text
    return read(path, {heading(name) for name in expected})


def sheet_of(table: pd.DataFrame, name: str, first_row: int) -> Sheet:
    check_size(name, rows=len(table))
    if any(table.index.names) and not set(table.index.names) & set(table.columns):
        table = table.reset_index()
    cells = table.set_axis(pd.RangeIndex(first_row, first_row + len(table))).rename(columns=str)
    return Sheet(name, cells.dropna(how="all") if cells.iloc[:, :1].isna().any(axis=None) else cells)


def check_size(name: str, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS or size > MAX_BYTES:
        raise InputError(
            f"{name} is too large: the limit is {MAX_ROWS:,} rows in all and {MAX_BYTES / 1e9:g} GB a file. "
            "Analyse a part of it."
        )


def _read_parquet(path: Path, expected: set[str]) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_size(str(path), rows=file.metadata.num_rows)
            table = file.read().to_pandas(strings_to_categorical=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None
    return sheet_of(table, str(path), first_row=1)


def _read_workbook(path: Path, expected: set[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(str(path), size=sum(part.file_size for part in archive.infolist()))
        with CalamineWorkbook.from_path(str(path)) as book:
            pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            grids = {page.name: page.to_python(skip_empty_area=False) for page in pages}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again, as .xlsx or .csv.") from None
    headers = {name: _find_header(grid[:_HEADER_WITHIN], expected) for name, grid in grids.items() if grid}
    if not headers:
        raise InputError(f"{path} is empty.")
    best = max(headers, key=lambda name: headers[name][0])
    alike = [name for name in headers if 2 * headers[name][0][0] > headers[best][0][0]]
    if len(alike) > 1:
        raise InputError(
            f"{path} has data on the sheets {', '.join(map(repr, alike))}. Save each as a file of its own."
        )
    start = headers[best][1]
    cells = pd.DataFrame(grids[best][start:], dtype=object)
    sheet = _below_header(str(path), cells.map(cell_text).astype("category"), start)
    if len(headers) > 1:
        sheet.note(f"read the sheet {best!r} only.")
    return sheet


def _read_text(path: Path, expected: set[str]) -> Sheet:
    from bs4 import UnicodeDammit

    # It asks charset_normalizer only about what is not UTF-8, which that library can take for something else.
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"])
    text = decoded.unicode_markup
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{path} is not text. Give a .csv or .tsv file saved as UTF-8, or an .xlsx or .parquet file.")
    check_size(str(path), rows=max(text.count("\n"), text.count("\r")) - 1)
    lines = re.split(r"\r\n|\r|\n", text[:_HEAD_CHARACTERS], maxsplit=_HEADER_WITHIN)[:_HEADER_WITHIN]
    heads = {mark: [[cell.strip(' "') for cell in line.split(mark)] for line in lines] for mark in _SEPARATORS}
    separator = max(heads, key=lambda mark: _find_header(heads[mark], expected)[0])
    start = _find_header(heads[separator], expected)[1]
    width = len(heads[separator][start])  # Or fewer, if a quoted name has a separator in it
    body = re.split(r"\r\n|\r|\n", text, maxsplit=start)[-1] if start else text
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(width + 1),  # One to spare, for rows that end in a separator
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise _malformed(path, str(error), start, width) from None
    overflowing = np.flatnonzero(where_text(cells.pop(width), lambda cell: bool(cell.strip())))
    if len(overflowing):
        raise _malformed(path, f"line {overflowing[0] + 1}", start, width)
    sheet = _below_header(str(path), cells, start)
    sheet.decimal_comma = separator == ";"
    return sheet


def _malformed(path: Path, cause: str, start: int, width: int) -> InputError:
    if place := re.search(r"line (\d+)", cause):
        return InputError(f"{path}, row {start + int(place[1])}: there are more cells than the {width} column names.")
    if place := re.search(r"starting at row (\d+)", cause):
        return InputError(f"{path}, row {start + int(place[1]) + 1}: a quotation mark is never closed.")
    return InputError(f"Cannot read {path} as a table: {cause}")


def _find_header(rows: Sequence[Sequence[Any]], expected: set[str]) -> tuple[tuple[int, int], int]:
    """How good the best header is (names expected, cells filled), and its position."""
    scores = [(len(expected & set(map(heading, row))), sum(cell != "" for cell in row)) for row in rows]
    best = max(scores)
    # With no known name to go by, a header that leaves its first cell empty must still beat the rows below it.
    start = scores.index(best) if best[0] else next(n for n, score in enumerate(scores) if 2 * score[1] > best[1] - 1)
    return best, start


def _below_header(name: str, cells: pd.DataFrame, start: int) -> Sheet:
    """`cells` begins with the header, which has `start` rows above it in the file."""
    header = [str(cell).strip() for cell in cells.iloc[0]]
    blank, repeated = np.ones(len(cells), dtype=bool), np.ones(len(cells), dtype=bool)
    for title, (_, column) in zip(header, cells.items(), strict=True):
        if not blank.any() and not repeated[1:].any():
            break
        texts, codes = column.cat.categories.str.strip(), column.cat.codes.to_numpy()
        blank &= (texts == "")[codes]
        repeated &= (texts.str.removeprefix("\ufeff") == title)[codes]
    cells = cells.set_axis(header, axis=1).set_axis(pd.RangeIndex(start + 1, start + 1 + len(cells)))
    unused = blank | repeated
    unused[0] = True
    sheet = Sheet(name, cells[~unused] if unused[1:].any() else cells.iloc[1:], guarded=True)
    if start:
        sheet.note(f"the column names are in row {start + 1}; what stands above them was skipped.")
    return sheet
