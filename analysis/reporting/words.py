"""Numbers and lists as a report's sentences and tables give them."""

import math
import re
from collections.abc import Iterable

DASH = "–"


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals, a true minus sign, and a dash where there is no value."""
    return DASH if math.isnan(value) else f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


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


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value)


def sentence(text: str) -> str:
    """With a capital at the start, and the rest as it is."""
    return text[:1].upper() + text[1:]


def shortened(label: str, longest: int = 44) -> str:
    """For a figure. The middle goes, since labels tend to differ at their ends."""
    return label if len(label) <= longest else f"{label[: longest // 2]}…{label[-longest // 2 + 1 :]}"
