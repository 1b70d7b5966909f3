"""Numbers and lists as a report's sentences and tables give them."""

import math
import re
from collections.abc import Iterable

MISSING = "–"


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals, a true minus sign, and a dash where there is no value."""
    return MISSING if math.isnan(value) else f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def proportion(value: float, digits: int = 2) -> str:
    """A number that cannot exceed 1, without its leading zero."""
    return re.sub(r"\b0\.", ".", number(value, digits))


def listing(items: Iterable[object], conjunction: str = "and") -> str:
    """`a, b and c`"""
    texts = [str(item) for item in items]
    return f"{', '.join(texts[:-1])} {conjunction} {texts[-1]}" if len(texts) > 1 else "".join(texts)


def counted(count: int, one: str, many: str | None = None) -> str:
    """`1 fold`, `2,000 folds`"""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
