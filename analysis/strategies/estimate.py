"""Strategy shares in each arm, with errors from a bootstrap over clusters."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.arguments import documented
from analysis.importing import Data, checked
from analysis.importing.columns import combined, key, recode
from analysis.jobs import Progress, run_jobs
from analysis.reporting import Report, Result
from analysis.scoring import independence_cautions, resolve_score, scored_moves
from analysis.strategies.counts import count_misses, find_strategies
from analysis.strategies.mixture import Mixture, MixtureFits
from games.arms import SEPARATOR
from games.arrays import Floats, Ints
from games.draws import derive_seed
from games.errors import InputError
from games.ipd import IPD
from games.trace import FACTOR, factors_in
from model_bots.automata import Automaton

DEFAULT_DRAWS = 1000
MAX_DRAWS = 100_000
SMALLEST_SHARE = 0.05
# Half the 95% point of chi-squared with one degree of freedom.
_TELLING_LOSS = 1.92
_TINY = 1e-300
_DRAWS_A_TASK = 500
_CELLS_A_TASK = 2_000_000
# Below this many people times draws, starting worker processes takes longer than the work.
_WORTH_WORKERS = 1_000_000


@dataclass(frozen=True, repr=False)
class Shares(Result):
    """The strategies that people follow.

    Attributes
    ----------
    shares
        A row for each arm and strategy, with its standard error and interval.
    people
        Each person's most likely strategy.
    """

    shares: pd.DataFrame
    people: pd.DataFrame
    strategies: Mapping[str, type[Automaton]]
    score: str
    from_match: int
    draws: int
    seed: int
    cautions: Sequence[str]
    notes: Sequence[str]  # Of the import

    def summary(self) -> list[str]:
        from analysis.strategies.report import cautions, findings

        return [*findings(self), *cautions(self)]

    def report(self) -> Report:
        from analysis.strategies.report import strategies_report

        return strategies_report(self)


@documented
def strategy_shares(
    data: Data,
    strategies: str | Sequence[str] | None = None,
    *,
    score: str = "auto",
    from_match: int = 1,
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Shares:
    """Estimate the shares of prisoner's dilemma strategies in each arm (SFEM), with bootstrap errors.

    Parameters
    ----------
    strategies
        Two or more, such as "ALLD,GRIM,TFT". By default, all that are registered.
    from_match
        Leave out earlier matches, in which people learn.
    draws
        Bootstrap samples for the errors.

    Returns
    -------
    Shares
        The shares, and each person's most likely strategy.
    """
    automata = find_strategies(strategies)
    names = np.array(list(automata))
    if not 0 <= draws <= MAX_DRAWS:
        raise InputError(f"The number of bootstrap draws must be from 0 to {MAX_DRAWS:,}; got {draws:,}.")
    data = checked(data)
    if len(data.games) > 1:
        data = data.of_game(IPD)
    trace = _with_arms_apart(data.trace)
    scored = scored_moves(trace, score) & (trace["match"] >= from_match)
    if not scored.any():
        raise InputError(f"No move is scored from match {from_match} on; the last match is {trace['match'].max()}.")
    people, misses = count_misses(trace, scored, list(automata.values()))

    arms = [_Arm(rows, misses[rows.index]) for _, rows in people.groupby(["level", "condition"])]
    tasks = [(number, task) for number, arm in enumerate(arms) for task in arm.bootstrap_tasks(draws, seed)]
    if workers is None and len(people) * draws < _WORTH_WORKERS:
        workers = 1
    results = run_jobs(
        operator.call,
        [task for _, task in tasks],
        workers=workers,
        ray_address=ray_address,
        checkpoint=checkpoint,
        progress=progress,
    )
    for (number, _), result in zip(tasks, results, strict=True):
        arms[number].resamples.append(result)
    return Shares(
        pd.concat([arm.share_table(names) for arm in arms], ignore_index=True),
        pd.concat([arm.people_table(names) for arm in arms], ignore_index=True),
        automata,
        resolve_score(trace, score),
        from_match,
        draws,
        seed,
        [*independence_cautions(trace), *_pooling_cautions(trace[scored])],
        data.notes,
    )


def _with_arms_apart(trace: pd.DataFrame) -> pd.DataFrame:
    """Add to `condition` each factor that varies within one."""
    for name in factors_in(trace):
        if _varies_within_an_arm(trace, name):
            label = recode(trace[name], f"{name.removeprefix(FACTOR)}={{}}".format)
            joined = combined("{}" + SEPARATOR + "{}", trace["condition"], label)
            trace = trace.assign(condition=recode(joined, lambda text: text.removeprefix(SEPARATOR)))
    return trace


def _pooling_cautions(trace: pd.DataFrame) -> list[str]:
    mixed = [name for name in ("payoffs", "continuation", "execution_noise") if _varies_within_an_arm(trace, name)]
    if not mixed:
        return []
    return [
        f"Matches that differ in {' and '.join(mixed)} have the same condition, so their shares are pooled. "
        "To keep them apart, give them different labels in the column `condition`."
    ]


def _varies_within_an_arm(trace: pd.DataFrame, column: str) -> bool:
    arms = key(trace["level"], trace["condition"])
    return bool(key(arms, pd.factorize(trace[column])[0]).max() > arms.max())


class _Arm:
    def __init__(self, people: pd.DataFrame, misses: Ints) -> None:
        self.people, self.misses = people, misses
        self.level, self.condition = people[["level", "condition"]].iloc[0]
        self.cluster = pd.factorize(people["cluster"])[0]
        self.mixture = Mixture(people["choices"].to_numpy(), misses)
        self.fit = self.mixture.best()
        self.tremble = float(self.fit.tremble[0])
        self.likelihoods = self.mixture.likelihoods(self.tremble)
        # Strategies that explain the same people equally well are twins, of which the data tell only the total.
        rounded = self.likelihoods.round(4)
        self.twins = (rounded[:, :, None] == rounded[:, None]).all(axis=0) & rounded.any(axis=0)
        np.fill_diagonal(self.twins, True)
        self.shares = self.twins @ self.fit.shares[:, 0] / self.twins.sum(axis=1)
        self.resamples: list[MixtureFits] = []

    def bootstrap_tasks(self, draws: int, seed: int) -> list[partial[MixtureFits]]:
        size = min(_DRAWS_A_TASK, max(1, _CELLS_A_TASK // len(self.people)))
        resample = partial(self.mixture.resampled, self.cluster, self.tremble)
        return [
            partial(resample, min(size, draws - start), derive_seed(seed, self.level, self.condition, start))
            for start in range(0, draws if self.cluster.any() and draws > 1 else 0, size)
        ]

    def share_table(self, names: np.ndarray) -> pd.DataFrame:
        se = low = high = np.full(len(names), np.nan)
        tremble_se = np.nan
        if self.resamples:
            drawn = self.twins @ np.concatenate([each.shares for each in self.resamples], axis=1)
            tremble_se = np.concatenate([each.tremble for each in self.resamples]).std(ddof=1)
            single = self.twins.sum(axis=1) == 1
            low, high = np.quantile(drawn, [0.025, 0.975], axis=1)
            se = np.where(single, drawn.std(axis=1, ddof=1), np.nan)
            low = np.where(single, low, 0)  # A twin's own share could be anything up to the total.
        alike = self._alike()
        table = {
            "condition": self.condition,
            "strategy": names,
            "share": self.shares,
            "se": se,
            "low": low,
            "high": high,
            "not_told_from": [" ".join(names[row]) for row in alike | alike.T],
            "same_as": [" ".join(names[row]) for row in self.twins & ~np.eye(len(names), dtype=bool)],
            "level": self.level,
            "tremble": self.tremble,
            "tremble_se": tremble_se,
            "people": len(self.people),
            "clusters": self.cluster.max() + 1,
            "choices": self.people["choices"].sum(),
            "log_likelihood": self.fit.log_likelihood[0],
        }
        return pd.DataFrame(table).round(6)

    def _alike(self) -> np.ndarray:
        """Whether a strategy that matters could give its followers to another, with hardly any loss of likelihood.

        Each pair is judged on its own followers, and twins go together. Otherwise a share that is split among many
        look-alikes could be handed, piece by piece, to a strategy that is nothing like them.
        """
        pooled = self.twins @ self.shares
        explained = self.likelihoods * pooled
        mixed = (self.likelihoods @ self.shares)[:, None]
        loss: Floats = np.empty((len(pooled), len(pooled)))
        for giver, share in enumerate(pooled):
            by_either = explained[:, [giver]] + explained
            by_taker = (share + pooled) * self.likelihoods
            log_ratio = np.log(np.maximum(by_either, _TINY)) - np.log(np.maximum(by_taker, _TINY))
            loss[giver] = (by_either / mixed * log_ratio).sum(axis=0)
        matters = (pooled >= SMALLEST_SHARE)[:, None]
        return ((loss < _TELLING_LOSS) | self.twins) & matters & ~np.eye(len(loss), dtype=bool)

    def people_table(self, names: np.ndarray) -> pd.DataFrame:
        posterior = self.likelihoods * self.shares
        posterior /= posterior.sum(axis=1, keepdims=True)
        best = posterior.argmax(axis=1)
        followed = 1 - self.misses[np.arange(len(best)), best] / self.people["choices"]
        return self.people.assign(strategy=names[best], probability=posterior.max(axis=1), followed=followed).round(6)
