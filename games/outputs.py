"""Writing a command's results without losing a file of the user's, or finished work.

A command claims its outputs before it starts. Each file that it writes leaves a receipt in a hidden folder beside it,
by which a later run knows its own, unchanged work.
"""

import tempfile
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from games.errors import InputError

RECEIPTS = ".exchangelab"
_BLOCK_BYTES = 1 << 20
# Before a command starts, a larger file is checked by its size alone. It is read whole before it is replaced.
_LARGE_BYTES = 100_000_000


@dataclass
class Claim:
    """The files that one run of a command may replace."""

    command: str
    force: bool
    inputs: list[Path]
    earlier_report: list[Path] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    diversions: list[str] = field(default_factory=list)

    def file(self, path: str | Path) -> Path:
        """Refuse at once if this file cannot be written."""
        path = Path(path)
        output_folder(path.parent)
        self._refuse_clashes([path])
        return path

    def folder(self, path: str | Path, names: Iterable[str]) -> Path:
        """Refuse at once if any of a report's files cannot be written. `names` may be patterns, such as `fit_*.svg`.

        What an earlier run wrote under these names would pass for part of the new report, so it is removed at the end.
        """
        path = output_folder(path)
        present = sorted({file for name in names for file in path.glob(name)})
        self._refuse_clashes(present)
        self.earlier_report += present
        return path

    def objection(self, path: Path, at_start: bool = False) -> str | None:
        """Why `path` must not be replaced."""
        if not path.exists():
            return None
        if path.is_dir():
            return "is a folder"
        if self._is_input(path):
            return "is an input of this command"
        if self.force or self.owns(path, at_start):
            return None
        return f"was not written by `{self.command}`, or has changed since"

    def owns(self, path: Path, at_start: bool = False) -> bool:
        receipt = _receipt_of(path)
        if not (path.is_file() and receipt.is_file()):
            return False
        if at_start and path.stat().st_size > _LARGE_BYTES:
            return receipt.read_bytes().startswith(self._command_and_size(path))
        return receipt.read_bytes() == self._receipt_for(path)

    def before_replacing(self, path: Path, new: Path) -> tuple[str | None, bytes]:
        """The objection to replacing `path`, and the receipt for the `new` file. Each reads a file, side by side."""
        with ThreadPoolExecutor(1) as thread:
            receipt = thread.submit(self._receipt_for, new)
            return self.objection(path), receipt.result()

    def remove_leftovers(self) -> None:
        written = {path.resolve() for path in self.written}
        for path in self.earlier_report:
            if path.resolve() in written or not self.owns(path):
                continue
            try:
                path.unlink()
            except PermissionError:
                self.diversions.append(f"{path} is left from an earlier run, since it is open in another program.")
            else:
                _receipt_of(path).unlink()

    def _is_input(self, path: Path) -> bool:
        return any(source.exists() and path.samefile(source) for source in self.inputs)

    def _refuse_clashes(self, paths: list[Path]) -> None:
        clashes = {path: objection for path in paths if (objection := self.objection(path, at_start=True))}
        if not clashes:
            return
        reasons = " ".join(f"{path} {objection}." for path, objection in clashes.items())
        if any(path.is_dir() or self._is_input(path) for path in clashes):
            raise InputError(f"Nothing was written: {reasons} Write the results elsewhere.")
        raise InputError(f"Nothing was written: {reasons} Write the results elsewhere, or add --force to replace it.")

    def _receipt_for(self, path: Path) -> bytes:
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                checksum = zlib.crc32(block, checksum)
        return self._command_and_size(path) + f"CRC-32 {checksum:08x}\n".encode()

    def _command_and_size(self, path: Path) -> bytes:
        return f"{self.command}\n{path.stat().st_size} bytes, ".encode()


_current_claim: ContextVar[Claim | None] = ContextVar("claim", default=None)


@contextmanager
def claiming(command: str, *, force: bool = False, inputs: Iterable[str | Path | None] = ()) -> Iterator[Claim]:
    """Run a command. Inside the block, `output_file` replaces only what this command wrote and nobody has changed.

    `force` lets it replace any file but its `inputs`. If a result had to be saved under another name, the others are
    still written, and the block ends with an error that says where it is.
    """
    claim = Claim(command, force, [Path(source) for source in inputs if source])
    token = _current_claim.set(claim)
    try:
        yield claim
    finally:
        _current_claim.reset(token)
    claim.remove_leftovers()
    if claim.diversions:
        raise InputError(" ".join(["The work is finished and saved.", *claim.diversions]))


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes the result `path`, or is saved beside it if `path` cannot be replaced."""
    claim = _current_claim.get()
    with _scratch_for(path) as scratch:
        yield scratch
        objection, receipt = claim.before_replacing(path, scratch) if claim else (None, b"")
        if objection is None:
            try:
                scratch.replace(path)
            except PermissionError:  # Windows, while Excel has the file open.
                objection = "is open in another program, or protected"
        diversion = None
        if objection:
            spare = _free_name(path)
            scratch.replace(spare)
            diversion = f"{path} {objection}, so the new version is in {spare}."
    if claim is None:
        if diversion:
            raise InputError(diversion)
        return
    claim.written.append(path)
    if diversion:
        claim.diversions.append(diversion)
    else:
        with replacing(_receipt_of(path)) as scratch:
            scratch.write_bytes(receipt)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only once the block has succeeded. For our own working files."""
    with _scratch_for(path) as scratch:
        yield scratch
        scratch.replace(path)


def output_folder(path: str | Path) -> Path:
    """Check an output folder before any long work is done for it."""
    path = Path(path)
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write into {str(path)!r}: {str(nearest)!r} is a file. Name a folder.")
    try:
        with tempfile.NamedTemporaryFile(dir=nearest):
            return path
    except OSError as error:
        raise InputError(f"Cannot write into {str(path)!r} ({error.strerror}). Name another folder.") from None


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _receipt_of(path: Path) -> Path:
    return path.parent / RECEIPTS / f"{path.name}.receipt"


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in names if not name.exists())
