"""The one error that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and what would work."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not one of `known`."""
    names = list(known)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def refuse_unknown(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise that error for the first of `names` that is not one of `known`."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
