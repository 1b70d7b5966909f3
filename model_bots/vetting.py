"""Checks of a researcher's own model, for the slips that would otherwise give a wrong likelihood in silence."""

from contextlib import suppress
from functools import cache

import numpy as np

from games.arrays import Floats, Ints
from games.catalogue import GAMES
from games.errors import InputError, refuse_unknown
from games.levels import Level
from games.rules import ACTION_TYPE, Game, Terms
from games.view import View
from model_bots.model import Model
from model_bots.noise import AveragedNoise
from model_bots.parameters import Number
from model_bots.population import Scale

_SEATS, _ROUNDS, _SECOND_MATCH = 5, 12, 5


def check_declarations(model: type[Model]) -> None:
    for field, example in (("games", "ipd"), ("free", "lapse"), ("keeps", "trust")):
        if isinstance(getattr(model, field), str):
            raise InputError(f'{model.name}\'s `{field}` must be a tuple. Mind the comma: {field} = ("{example}",)')
    if not isinstance(model.level, Level):
        raise InputError(f"{model.name}'s `level` must be a Level, such as Level.EXPERIENTIAL.")
    refuse_unknown(f"game of {model.name}", model.games, GAMES)
    declared = model.parameters()
    refuse_unknown(f"parameter of {model.name}", [*model.preset, *(model.free or ())], declared)
    for name, parameter in declared.items():
        label = f"{model.name}'s {name}"
        if name in ("n", "briefing") or (name != "lapse" and hasattr(Model, name)):
            raise InputError(f"{model.name} cannot have a parameter named {name!r}, which every model uses.")
        parameter.check(f"The default of {label}", model.preset.get(name, parameter.default))
        if isinstance(parameter, Number):
            low, high = parameter.search or (parameter.low, parameter.high)
            if not (parameter.low <= low < high <= parameter.high and np.isfinite(high - low)):
                raise InputError(f"{label} needs a finite range to be fitted in: give search=(a, b) within its bounds.")
            if parameter.log and low <= 0:
                raise InputError(f"{label} has log=True, so its range must lie above 0: give search=(a, b).")


@cache
def check_conduct(model: type[Model], game: Game) -> None:
    """Replay a few rounds in ways that must agree. A model that raises is reported where it plays, with its line."""
    everyone = np.arange(_SEATS)
    try:
        usual = _trial(model, game, everyone)
    except Exception:
        return

    def differs(expected: Floats, who: Ints, asked_from: int = 0) -> bool:
        with suppress(Exception):
            return not np.allclose(_trial(model, game, who, asked_from), expected, atol=1e-6, equal_nan=True)
        return True

    if differs(usual, everyone):
        fault = (
            "gives other probabilities when a game is repeated. "
            "Draw noise with `noise.draw` alone, and set up all state in `start`"
        )
    elif differs(usual[_ROUNDS - 2 :], everyone, asked_from=_ROUNDS - 2):
        fault = "changes its state in `probabilities`. Do that in `learn`: a restarted bot is not asked again"
    elif any(differs(usual[..., who], who) for who in everyone[:, None]):
        fault = "mixes up its seats. Seats are the last axis: never take [0], a sum, a mean or `any` over it"
    else:
        return
    raise InputError(f"{model.name} {fault}.")


def _trial(model: type[Model], game: Game, who: Ints, asked_from: int = 0) -> Floats:
    """The probabilities of some of the seats, which differ in play and in parameters: (round, action, seat)."""
    rng = np.random.default_rng(0)
    counts = np.array([len(acts) for acts in game.acts])[:, None]
    rounds = rng.integers(counts, size=(_ROUNDS, len(counts), _SEATS), dtype=ACTION_TYPE)[..., who]
    identities = rng.choice(["blue", "orange"], size=(len(game.seats), _SEATS))[:, who]
    view = View(
        [Terms(game, continuation=0.9, horizon=_ROUNDS)], Level.CULTURAL, who % len(game.seats), identities=identities
    )
    positions = np.linspace(0.3, 0.7, _SEATS)[who]
    values = {name: Scale.of(name, number).value_at(positions) for name, number in model.free_numbers().items()}
    player, chances = model(view.briefing, values), []
    for step, actions in enumerate(rounds):
        if step == _SECOND_MATCH:
            player.next_match(view.briefing, np.ones(len(who), dtype=bool))
        if step >= asked_from:
            chances.append(player.policy(AveragedNoise()).copy())
        player.learn(view.observe(actions))
    return np.array(chances)
