"""Changing oTree from outside. A patch whose target has gone stops the server, where it would silently do nothing."""

from collections.abc import Callable
from functools import wraps
from typing import Any

# The call that `around` hands to a replacement.
Original = Callable[[], Any]


class MissingTargetError(RuntimeError):
    pass


def target(owner: object, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        place = getattr(owner, "__name__", type(owner).__name__)
        raise MissingTargetError(
            f"exchangelab repairs oTree's {place}.{name}, which this oTree lacks. Install the oTree that it requires."
        ) from None


def replace(owner: object, name: str, new: Any) -> None:
    """Give a new value to an attribute that oTree has."""
    target(owner, name)
    setattr(owner, name, new)


def around(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function or method. The new one is given the old call, ready to make, before its own arguments."""
    old = target(owner, name)

    def install(new: Callable[..., Any]) -> None:
        @wraps(old)
        def patched(*arguments: Any, **keywords: Any) -> Any:
            return new(lambda: old(*arguments, **keywords), *arguments, **keywords)

        setattr(owner, name, patched)

    return install
