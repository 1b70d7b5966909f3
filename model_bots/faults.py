"""Errors in a researcher's own model file, reported by file and line."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from games.errors import InputError

# Own files run under this module name. It cannot be imported, so worker processes are sent the classes themselves.
OWN_MODULE = "<own model>"
# NumPy's words for the usual slips, and what they mean in a model.
_ADVICE = {
    "truth value": "Each value is an array over the seats: use np.where(condition, a, b), & and | in place of `if`.",
    "read-only": "What a seat is shown cannot be edited: take a .copy(), or write x = x + y in place of x += y.",
    "broadcast": "Seats are the last axis of every array.",
}


@contextmanager
def own_faults() -> Iterator[None]:
    """Turn an exception that passed through an own model's code into an InputError. Others pass unchanged."""
    try:
        yield
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        own = [
            (frame.f_code.co_filename, line) for frame, line in frames if frame.f_globals.get("__name__") == OWN_MODULE
        ]
        if not own:
            raise
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        advice = "".join(f"\n{text}" for words, text in _ADVICE.items() if words in str(error))
        raise InputError(f"{own[-1][0]}, line {own[-1][1]}: {kind}{error}{advice}") from error
