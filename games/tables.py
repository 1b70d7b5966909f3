"""Writing tables so that they open right in Excel, R and pandas, and text stays text."""

import codecs
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from games.errors import InputError
from games.outputs import output_file, output_folder, replacing

if TYPE_CHECKING:
    import pandas as pd

_CSV_ROWS = 5000
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def table_path(path: str | Path) -> Path:
    """Check an output path before any long work is done for it."""
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"Cannot write a table to {str(path)!r}: name a file that ends in .csv or .parquet.")
    output_folder(path.parent)
    return path


def write_text(text: str, path: Path) -> None:
    with output_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_table(table: "pd.DataFrame", path: str | Path) -> None:
    """Write CSV or Parquet, by the path's ending."""
    write_parts([table], path)


def write_parts(parts: "Iterable[pd.DataFrame]", path: str | Path) -> None:
    """Write one table that comes in parts, holding only one part in memory."""
    path = table_path(path)
    write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
    with output_file(path) as scratch:
        write(parts, scratch)


def _write_csv(parts: "Iterable[pd.DataFrame]", path: Path) -> None:
    from pandas.api.types import is_bool

    all_ascii = True

    def text(cell: object) -> str:
        nonlocal all_ascii
        if is_bool(cell):
            return "TRUE" if cell else "FALSE"  # The spelling that R, Excel and pandas share.
        all_ascii = all_ascii and str(cell).isascii()
        return guard(cell) if isinstance(cell, str) else str(cell)

    with path.open("wb") as file:
        for number, part in enumerate(parts):
            if number == 0:
                names = [text(str(name)) for name in part.columns]
                file.write(part.head(0).to_csv(index=False, header=names, lineterminator="\n").encode())
            file.writelines(_csv_rows(part, text))
    if not all_ascii:
        _mark_as_utf8(path)


def _csv_rows(table: "pd.DataFrame", text: Callable[[object], str]) -> Iterator[Any]:
    """The rows as blocks of bytes. Each distinct cell is formatted once, where Arrow's writer would format them all."""
    import pyarrow as pa
    from pyarrow.compute import binary_join_element_wise

    def concatenated(*texts: Any) -> Any:
        return binary_join_element_wise(*texts, "")

    if table.empty:
        return
    # Each piece of a line has its distinct texts, with their comma or line end, and each row's place among them.
    pieces: list[tuple[Any, Any]] = []
    for number, (_, column) in enumerate(table.items(), start=1):
        codes, distinct = column.factorize()
        if column.dtype.kind in "iuf":
            cells = pa.array(distinct).cast(pa.string())
        else:
            cells = pa.array([_quoted(text(cell)) for cell in distinct], pa.string())
        codes += 1  # A missing value has the code -1, and is written as nothing.
        cells = concatenated(pa.concat_arrays([pa.array([""]), cells]), "," if number < table.shape[1] else "\n")
        if pieces and codes.min() == codes.max():
            earlier_cells, earlier_codes = pieces.pop()
            pieces.append((concatenated(earlier_cells, cells[codes[0]]), earlier_codes))
        else:
            pieces.append((cells, codes.astype("int32")))
    for start in range(0, len(table), _CSV_ROWS):
        lines = concatenated(*(cells.take(codes[start : start + _CSV_ROWS]) for cells, codes in pieces))
        _, _, characters = lines.buffers()
        yield characters[: lines.view(pa.binary()).total_values_length]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _mark_as_utf8(path: Path) -> None:
    """Excel garbles non-English text without a byte order mark.

    Other files go without, since R outside a UTF-8 locale reads the mark as part of the first column's name.
    """
    with replacing(path) as scratch, path.open("rb") as unmarked, scratch.open("wb") as marked:
        marked.write(codecs.BOM_UTF8)
        shutil.copyfileobj(unmarked, marked)


def _write_parquet(parts: "Iterable[pd.DataFrame]", path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def values(column: "pd.Series") -> Any:
        if column.dtype != "category":
            return pa.array(column, from_pandas=True)
        # Codes have one type in all parts, however many labels each has.
        codes = column.array.codes
        indices = pa.array(codes.astype("int32"), mask=codes < 0 if column.hasnans else None)
        return pa.DictionaryArray.from_arrays(indices, pa.array(column.array.categories).cast(pa.string()), safe=False)

    with ExitStack() as stack:
        writer = None
        for part in parts:
            table = pa.table([values(column) for _, column in part.items()], names=list(map(str, part.columns)))
            if writer is None:
                # Arrow's own pool hands its buffers back to the system, and fetching them again is slow.
                options = {"write_statistics": False, "memory_pool": pa.system_memory_pool()}
                writer = stack.enter_context(pq.ParquetWriter(path, table.schema, **options))
            writer.write_table(table.cast(writer.schema))
            del part, table  # They would stay in memory while the next part is made.
