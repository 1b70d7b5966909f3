"""The data's measures beside the range that each model's bots give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from analysis.behaviour.rounds import Rounds, game_of
from analysis.falsification.curves import Curve
from analysis.falsification.measures import Measures
from analysis.falsification.restage import Stage
from games.arrays import Floats
from games.draws import derive_seed
from games.errors import InputError
from games.levels import Level
from model_bots.batch import Agents
from model_bots.spec import Spec

BAND = (0.025, 0.975)
# The bands of a large study are narrow, and fewer repeats place them well enough.
FEWEST_REPEATS, MOST_REPEATS, _MOVES_A_MODEL = 40, 200, 4_000_000
_MOVES_AT_ONCE = 1_000_000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Falsification:
    """`observed` is the data's value; `simulated`, `low` and `high` are the mean and 95% band of the bots' studies."""

    has_targets: bool
    statistics: pd.DataFrame  # level, model, statistic, observed, simulated, low, high, z, inside
    curves: pd.DataFrame  # level, model, arm, measure, over, x, weight, observed, simulated, low, high, z, inside
    agreement: pd.DataFrame  # level, model, arm, measure, over, msd, correlation, inside (a share of points)
    studies: pd.DataFrame  # level, players, repeats, window
    notes: list[str]


def falsify(
    trace: pd.DataFrame,
    scored: pd.Series,
    bots: Mapping[str, Spec],
    seed: int = 0,
    *,
    repeats: int | None = None,
    window: int | None = None,
    agents: Agents | None = None,
    agent_repeats: int = 2,
) -> Falsification:
    """Let each of `bots` play the trace's design `repeats` times, at each level that it can play.

    Only the moves that are `scored` count, in the data and in the repeats. The network's indices are over each
    player's last `window` moves, by default a fifth of them. Any agent among the bots is asked through `agents`, and
    plays `agent_repeats` times.
    """
    if repeats is not None and repeats < 2:
        raise InputError(f"Bands need 2 repeats or more; got {repeats}.")
    game, counted = game_of(trace), np.asarray(scored, dtype=bool)
    statistics: list[pd.DataFrame] = []
    curves: list[pd.DataFrame] = []
    studies, notes = [], []
    for level in sorted(map(Level.parse, trace["level"][counted].unique())):
        here = (trace["level"] == str(level)).to_numpy()
        rounds = Rounds.of(trace[here], scored[here])
        stage, measures = Stage(rounds, level), Measures(rounds, window)
        count = repeats or int(np.clip(_MOVES_A_MODEL // stage.moves, FEWEST_REPEATS, MOST_REPEATS))
        studies.append({"level": str(level), "players": measures.players, "repeats": count, "window": measures.window})
        notes += stage.roles.notes
        for label, spec in bots.items():
            try:
                for each in rounds.games:
                    spec.check(each, level)
            except InputError:
                notes.append(f"{label} cannot play at the {level} level, and is left out there.")
                continue
            own_seed = derive_seed(seed, "falsify", level)
            tables = _compare(stage, measures, spec, own_seed, agent_repeats if spec.is_agent else count, agents)
            if spec.is_agent:
                notes.append(
                    f"{label} played the design only {agent_repeats} times, since each move is a call. Its bands are "
                    "95% prediction intervals from Student's t: they are wide, so matching them shows little."
                )
            for found, table in zip((statistics, curves), tables, strict=True):
                found.append(table.assign(level=str(level), model=label)[["level", "model", *table.columns]])
    if not statistics:
        raise InputError(f"None of the models ({', '.join(bots)}) can play {game} at a level of these scored moves.")
    points = pd.concat(curves, ignore_index=True)
    return Falsification(
        rounds.games[0].has_targets,
        pd.concat(statistics, ignore_index=True),
        points,
        _agreement(points),
        pd.DataFrame(studies),
        list(dict.fromkeys(notes)),
    )


def _compare(
    stage: Stage, measures: Measures, spec: Spec, seed: int, repeats: int, agents: Agents | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    step = max(1, _MOVES_AT_ONCE // stage.moves)
    parts = [
        measures.of(*stage.play(spec, seed, range(repeats)[start : start + step], agents))
        for start in range(0, repeats, step)
    ]
    statistics, curves = measures.of()
    simulated = np.concatenate([np.column_stack(list(part[0].values())) for part in parts])
    table = pd.DataFrame(
        {"statistic": list(statistics), **_bands(np.array(list(statistics.values())), simulated, spec.is_agent)}
    )

    def points(number: int, curve: Curve) -> pd.DataFrame:
        bands = _bands(curve.y, np.concatenate([part[1][number].y for part in parts]), spec.is_agent)
        names = {"arm": measures.arms[curve.arm], "measure": curve.measure, "over": curve.over}
        return pd.DataFrame({**names, "x": curve.x, "weight": curve.weights, **bands})

    return table.dropna(subset="observed"), pd.concat([points(*each) for each in enumerate(curves)])


def _bands(observed: Floats, simulated: Floats, few: bool = False) -> dict[str, Any]:
    """A repeat in which a statistic has no value, as when its situation never arose, is left out of its band."""
    repeats = pd.DataFrame(simulated)
    mean, sd = repeats.mean().to_numpy(), repeats.std().to_numpy()
    # With these quantiles, one more study by the same bots falls inside 95% of the time, even with 40 repeats.
    counts = repeats.count().to_numpy()
    ordered, (low, high) = np.sort(simulated.astype(float), axis=0), np.full((2, len(counts)), np.nan)
    for count in set(counts) - {0}:
        alike = counts == count
        low[alike], high[alike] = np.quantile(ordered[:count, alike], BAND, axis=0, method="weibull")
    if few:
        reach = stats.t.ppf(BAND[1], counts - 1) * sd * np.sqrt(1 + 1 / np.maximum(counts, 1))
        low, high = mean - reach, mean + reach
    return {
        "observed": observed,
        "simulated": mean,
        "low": low,
        "high": high,
        "z": (observed - mean) / np.where(sd > _ROUNDING, sd, np.nan),
        "inside": (low - _ROUNDING <= observed) & (observed <= high + _ROUNDING),
    }


def _agreement(points: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve. Each point is weighted by the moves behind it."""
    curves = points.groupby(["level", "model", "arm", "measure", "over"], sort=False)
    curve = curves.ngroup().to_numpy()
    weights = (points["weight"] / curves["weight"].transform("sum")).to_numpy()

    def mean(values: Floats) -> Floats:
        return np.bincount(curve, weights * values).astype(float)

    observed, simulated = points["observed"].to_numpy(), points["simulated"].to_numpy()
    first, second = observed - mean(observed)[curve], simulated - mean(simulated)[curve]
    scales = np.sqrt([mean(first**2), mean(second**2)])
    correlation = mean(first * second) / np.where(scales.min(axis=0) > _ROUNDING, scales.prod(axis=0), np.nan)
    inside = curves["inside"].mean().reset_index()
    table = inside.drop(columns="inside").assign(msd=mean((observed - simulated) ** 2), correlation=correlation)
    return table.assign(inside=inside["inside"])
