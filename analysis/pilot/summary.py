"""What a pilot shows, summed part by part so that its moves need not be kept."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from analysis.behaviour.dilemma import both_cooperated, cooperated, dilemma_rates
from analysis.behaviour.moves import Moves, Rate, ratio
from analysis.behaviour.network import default_window, exchanged, network_rates, rewarded
from analysis.behaviour.rounds import Rounds
from analysis.importing import check_table
from games.errors import InputError
from games.ipd import PrisonersDilemma
from games.pay import DEFAULT_FEE, PayRule
from games.rules import MAX_POINTS

CELL = ["level", "condition"]
KEY = [*CELL, "seat", "model"]
PAY_COLUMNS = ["points", "below_zero", "endowment", "pay", "lowest_pay", "highest_pay", "at_floor"]


def _sums() -> dict[Any, Any]:
    return defaultdict(lambda: defaultdict(float))


@dataclass
class Summary:
    """Pay follows `games.pay.PayRule`. With no `endowment`, a cell has the one that covers its worst outcome.

    `window` is the number of last rounds over which the network's indices are taken.
    """

    endowment: float | None = None
    fee: float = DEFAULT_FEE
    rate: float | None = None
    window: int | None = None
    _rates: dict[Any, Any] = field(default_factory=_sums, init=False, repr=False)
    _curves: dict[Any, Any] = field(default_factory=_sums, init=False, repr=False)
    _pay_range: dict[Any, tuple[float, float]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, value in {"endowment": self.endowment or 0, "fee": self.fee, "rate": self.rate or 0}.items():
            if not 0 <= value <= MAX_POINTS:
                raise InputError(f"The {name} must be a number from 0 to {MAX_POINTS:g}; got {value}.")

    def add(self, level: str, condition: str, seat: str, model: str, moves: Moves) -> None:
        """Take in some of the players in one seat of one cell."""
        key, (rounds, players) = (level, condition, seat, model), moves.shape
        if isinstance(moves.game, PrisonersDilemma):
            rates = dilemma_rates(moves)
            curves = {"cooperation": cooperated(moves), "mutual_cooperation": both_cooperated(moves)}
        else:
            rates = network_rates(moves, self.window or default_window(rounds))
            curves = {"rewarding": rewarded(moves), "mutual_reward": exchanged(moves).max(axis=0)}
        rule = PayRule.of([moves.game], rounds, self.endowment, self.fee, self.rate)
        self.rate = rule.rate  # The report states it.
        points = moves.rate(moves.payoff).total
        pay = rule.pay(points)
        money = {
            "points": points,
            "below_zero": points < 0,
            "endowment": np.full(players, float(rule.endowment)),
            "pay": pay,
            "at_floor": rule.endowment + points < 0,
        }
        for name, rate in (rates | {name: Rate(each, np.ones(players)) for name, each in money.items()}).items():
            self._rates[key][name] += np.array([rate.total.sum(), rate.moves.sum()])
        counted = np.broadcast_to(moves.counted, moves.shape)
        present = counted.sum(axis=1, dtype=np.int32)
        for name, values in curves.items():
            self._curves[level, condition][name] += np.array([(values & counted).sum(axis=1, dtype=np.int32), present])
        lowest, highest = self._pay_range.get(key, (np.inf, 0.0))
        self._pay_range[key] = min(lowest, pay.min()), max(highest, pay.max())

    @property
    def table(self) -> pd.DataFrame:
        """One row for each seat of each cell."""
        table = pd.DataFrame(
            dict(zip(KEY, key, strict=True))
            | {name: float(ratio(*sums)) for name, sums in rates.items()}
            | dict(zip(("lowest_pay", "highest_pay"), self._pay_range[key], strict=True))
            for key, rates in self._rates.items()
        )
        return table[[*table.columns.drop(PAY_COLUMNS), *PAY_COLUMNS]]

    @property
    def curves(self) -> pd.DataFrame:
        """One row for each round of each cell, over all its seats. Rounds run on through the matches."""
        parts = [
            pd.DataFrame({name: ratio(*sums) for name, sums in curves.items()}).rename(lambda step: step + 1)
            for curves in self._curves.values()
        ]
        return pd.concat(parts, keys=list(self._curves), names=[*CELL, "round"]).reset_index()


def summarise(trace: pd.DataFrame, summary: Summary | None = None) -> Summary:
    """The summary of a pilot's trace. Pass a new `Summary` to set the pay rule or the window."""
    summary = summary or Summary()
    # Cell by cell, since checking sorts the rows and the cells should stay in the pilot's order.
    cells = [cell for _, cell in trace.groupby(CELL, observed=True, sort=False, dropna=False)] or [trace]
    for cell in cells:
        rounds = Rounds.of(check_table(cell).trace)
        level, condition = rounds.rows[CELL].iloc[0]
        for seat, models in rounds.rows.groupby("seat", observed=True)["model"]:
            paths = rounds.paths((rounds.rows["seat"] == seat).to_numpy())
            steps = rounds.rows.groupby("participant", observed=True).size().max()
            paths = np.pad(paths, ((0, steps - len(paths)), (0, 0)), constant_values=-1)
            summary.add(level, condition, seat, ", ".join(models.unique()), rounds.moves(paths))
    return summary
