"""The designs in a study's `settings.py`, read without oTree."""

import sys
from collections.abc import Mapping
from contextlib import chdir
from decimal import Decimal
from pathlib import Path
from typing import Any

from exchangelab.live.settings_file import run_settings
from games.catalogue import APPS
from games.design import Design
from games.errors import InputError, unknown

# What oTree itself reads from a session's settings, and the list of those that a researcher's own apps read.
OTREE_SETTINGS = {"name", "display_name", "app_sequence", "num_demo_participants", "doc", "mturk_hit_settings"}
OWN_SETTINGS = "own_settings"


def games_in(config: Mapping[str, Any]) -> list[str]:
    return [game for game, app in APPS.items() if app in config.get("app_sequence", ())]


def design_of(config: Mapping[str, Any]) -> Design:
    """From an entry of SESSION_CONFIGS, with the defaults filled in."""
    games = games_in(config)
    if len(games) != 1:
        raise InputError(f"Setting app_sequence: a session holds exactly one of {' and '.join(APPS.values())}.")
    others = OTREE_SETTINGS | {OWN_SETTINGS, *config.get(OWN_SETTINGS, ())}
    settings = {name: value for name, value in config.items() if name not in others}
    if isinstance(settings.get("participation_fee"), Decimal):  # oTree's kind of money
        settings["participation_fee"] = float(settings["participation_fee"])
    return Design.read(games[0], settings)


def read_design(name: str, study: str | Path = "study") -> Design:
    """A design from a study's `settings.py`, for `pilot`, `power` and `recover`.

    Parameters
    ----------
    name
        The design's name.
    study
        The study folder.

    Returns
    -------
    Design
        The design, with the study's defaults filled in.
    """
    folder = Path(study).resolve()
    file = folder / "settings.py"
    if not file.is_file():
        raise InputError(f"There is no {file}. Name the study with --study, or make one with `exchangelab serve`.")
    sys.path.insert(0, str(folder))
    try:
        with chdir(folder):
            settings = run_settings(file)
    finally:
        sys.path.remove(str(folder))
    configs = {each.get("name"): each for each in settings.get("SESSION_CONFIGS", ()) if isinstance(each, dict)}
    if name not in configs:
        raise unknown("design", name, map(str, configs))
    try:
        design = design_of({**settings.get("SESSION_CONFIG_DEFAULTS", {}), **configs[name]})
    except InputError as error:
        raise InputError(f"The design {name} cannot be used. {error}") from None
    return design.with_settings({"population": str(folder / design.population)}) if design.population else design
