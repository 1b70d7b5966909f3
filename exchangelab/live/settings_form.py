"""A design's settings as text, for the admin to read and to change for one session."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pprint import pformat
from typing import Any

from exchangelab.designs import OTREE_SETTINGS, OWN_SETTINGS, design_of, games_in
from games.design import Design
from games.errors import InputError

_FIXED = {*OTREE_SETTINGS, OWN_SETTINGS}


def as_text(value: Any) -> str:
    """As in `settings.py`, but a text has no quotes, and nothing is blank."""
    if value is None or (isinstance(value, dict | list | tuple) and not value):
        return ""
    if isinstance(value, Decimal):
        return repr(float(value))
    return value if isinstance(value, str) else pformat(value, width=100, sort_dicts=False)


def editable(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings whose text can be read back. Those that a design of the games leaves unsaid are blank."""
    unsaid = {}
    if games_in(config):
        unsaid = {name: each.default for name, each in Design.model_fields.items() if name != "game"}
    return {
        name: value
        for name, value in (unsaid | dict(config)).items()
        if name not in _FIXED and (isinstance(value, str | Decimal) or _literal(repr(value)) == value)
    }


def boxes(config: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For the form: each setting's name, its text, and the box that it needs."""
    found = []
    for name, value in editable(config).items():
        text = as_text(value)
        if isinstance(value, bool):
            kind = "flag"
        elif isinstance(value, dict) or "\n" in text:
            kind = "long"
        else:
            kind = "short"
        rows = len(text.splitlines()) + 1  # One to spare
        found.append({"name": name, "text": text, "kind": kind, "rows": rows})
    return found


def changes(config: Mapping[str, Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """The new values of the settings whose text was edited. A box that was cleared has been edited."""
    changed = {}
    for name, old in editable(config).items():
        if name not in texts or texts[name].strip() == as_text(old).strip():
            continue
        changed[name] = new = _read(texts[name].strip(), old)
        # The lab checks its own settings. Nothing checks those of a researcher's apps.
        unchecked = not games_in(config) or name in config.get(OWN_SETTINGS, ())
        wanted = float if isinstance(old, Decimal) else type(old)
        if unchecked and old is not None and not isinstance(new, wanted):
            raise InputError(f"Setting {name}={texts[name]!r}: give a value of the same kind as {old!r}.")
    return changed


def refuse_overruled(config: Mapping[str, Any], changed: Mapping[str, Any]) -> None:
    """Refuse a change for one session that would have no effect."""
    if not games_in({**config, **changed}):
        return
    design = design_of({**config, **changed})
    for setting, factor in varied_by(design).items():
        if setting in changed:
            raise InputError(f"Setting {setting}: the factor {factor} overrules it. Change the factor instead.")
    if "rounds" not in changed or changed.keys() & {"continuation", "lengths", "vary", "vary_within"}:
        return
    blocks = [block.design for arm in design.arms for block in arm.blocks]
    if all(each.continuation is not None for each in blocks):
        raise InputError("Setting rounds: `continuation` overrules it. Change that instead.")
    if all(each.lengths and each.length != "random" for each in blocks):
        raise InputError("Setting rounds: `lengths` overrules it. Change that instead.")


def varied_by(design: Design) -> dict[str, str]:
    """The settings that every value of a factor in `vary` or `vary_within` gives, with that factor's name."""
    factors = design.factors | design.within
    return {
        setting: name
        for name in (*design.vary, *design.vary_within)
        for setting in set.intersection(*map(set, factors[name].values()))
    }


def _read(text: str, old: Any) -> Any:
    if not text:
        if isinstance(old, dict | list | tuple):
            return type(old)()
        return None if old is None else ""
    if isinstance(old, str) and not text.startswith(("[", "{")):
        return text
    value = _literal(text)
    if isinstance(old, float | Decimal) and type(value) is int:
        return float(value)
    return value


def _literal(text: str) -> Any:
    """Or else the text itself."""
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return text
