"""The likelihood of a model that is `linear_in` its parameters. One replay finds the terms, and no more is needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from analysis.fitting.likelihood import SMALLEST_PROBABILITY, Likelihood, as_slice, parts_of
from analysis.fitting.space import Space
from games.arrays import Bools, Floats, Ints
from model_bots.model import LOG_ODDS
from model_bots.parameters import Number
from model_bots.replay import Histories, replay


def likelihood_of(space: Space, histories: Histories, blocks: Ints | None = None) -> Likelihood:
    model = space.spec.model
    # An own model that builds on a linear one need not be linear.
    is_linear = model.linear_in and model.is_built_in()
    return (LinearLikelihood if is_linear else Likelihood)(space, histories, blocks)


@dataclass(frozen=True)
class _Moves:
    """By (person, move)."""

    terms: Floats  # On a last axis: what the fixed parameters add up to, and then what each free one multiplies
    by_chance: Floats  # The move's probability in a lapse
    blocks: Ints
    counts: Floats  # How many scored moves it stands for


class LinearLikelihood(Likelihood):
    def of_people(self, who: Ints, points: Floats, tried: Bools | None = None, again: bool = False) -> Floats:
        moves, logs = self._distinct_moves, np.empty(points.shape[-2:])
        for part in parts_of(len(who), points.shape[-1], moves.counts.shape[1]):
            chances = self._chances(moves, who[part], points[..., part, :])
            np.log(np.maximum(chances, SMALLEST_PROBABILITY, out=chances), out=chances)
            logs[part] = (moves.counts[who[part], None] @ chances)[:, 0]
        return logs

    def _of_every_step(self, who: Ints, points: Floats, tried: Bools | None, again: bool) -> Floats:
        return self._chances(self._every_move, who, points).transpose(1, 0, 2)

    def _chances(self, moves: _Moves, who: Ints, points: Floats) -> Floats:
        """(person, move, try)"""
        first, *later = points.swapaxes(0, 1) if points.ndim == 4 else [points]
        chances = self._in_a_block(moves, as_slice(who), first)
        for block, own_points in enumerate(later, 1):
            holds = moves.blocks[who] == block
            chances[holds] = self._in_a_block(moves, as_slice(who), own_points)[holds]
        return chances

    def _in_a_block(self, moves: _Moves, who: Ints | slice, points: Floats) -> Floats:
        values = self._defaults | self.space.values(points)
        weights = np.stack([np.ones(points.shape[1:]), *(values[name] for name in self._weights)], axis=1)
        if self.space.spec.model.linear_in == LOG_ODDS:
            chances = moves.terms[who] @ -weights
            np.exp(np.minimum(chances, 700, out=chances), out=chances)
            chances += 1
            np.reciprocal(chances, out=chances)
        else:
            chances = moves.terms[who] @ weights
        if np.any(values["lapse"]):
            lapse = np.broadcast_to(values["lapse"], points.shape[1:])[:, None]
            chances += lapse * (moves.by_chance[who, :, None] - chances)
        return chances

    @cached_property
    def _defaults(self) -> dict[str, float]:
        """Of every number, with the values that the spec fixes."""
        model = self.space.spec.model
        values = model.defaults(self.histories.level) | dict(self.space.spec.values)
        return {name: float(values[name]) for name, each in model.parameters().items() if isinstance(each, Number)}

    @cached_property
    def _weights(self) -> list[str]:
        return [name for name in self.space.names if name != "lapse"]

    @cached_property
    def _every_move(self) -> _Moves:
        chances = self._with_each_alone()
        by_chance = chances["lapse"]
        if self.space.spec.model.linear_in == LOG_ODDS:
            chances = {name: logit(each) for name, each in chances.items()}
        constant = chances.pop("")
        terms = {name: each - constant for name, each in chances.items() if name != "lapse"}
        fixed = sum(self._defaults[name] * term for name, term in terms.items() if name not in self._weights)
        stacked = np.stack([constant + fixed, *(terms[name] for name in self._weights)], axis=-1)
        blocks = np.zeros(by_chance.shape, dtype=int) if self.blocks is None else self.blocks.T
        return _Moves(stacked, by_chance, blocks, self.histories.scored.T.astype(float))

    def _with_each_alone(self) -> dict[str, Floats]:
        """The moves' probabilities, (person, step), where one number is 1 and the others 0. Under "", all are 0."""
        histories, names = self.histories, ["", *self._defaults]
        chances = np.full((len(names), histories.people, len(histories.scored)), 0.5)
        for people in parts_of(histories.people, len(names), len(histories.scored)):
            alone = np.eye(len(names)).repeat(len(people), axis=1)
            values = dict(self.space.spec.values) | dict(zip(names[1:], alone[1:], strict=True))
            played = replay(self.space.spec.model, values, histories.steps(np.tile(people, len(names))))
            chances[:, people, : len(played)] = played.T.reshape(len(names), len(people), -1)
        return dict(zip(names, chances, strict=True))

    @cached_property
    def _distinct_moves(self) -> _Moves:
        """A person's scored moves that have the same terms are worked out once."""
        moves, steps, counts = self._every_move, [], []
        for terms, by_chance, blocks, scored in zip(*vars(moves).values(), strict=True):
            own = np.flatnonzero(scored)
            rows = np.column_stack([terms[own], by_chance[own], blocks[own]])
            _, firsts, repeats = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_counts=True)
            steps.append(own[firsts])
            counts.append(repeats)
        most = max(map(len, steps))
        places = np.arange(len(steps))[:, None], np.array([np.pad(own, (0, most - len(own))) for own in steps])
        padded_counts = np.array([np.pad(own, (0, most - len(own))) for own in counts], dtype=float)
        return _Moves(moves.terms[places], moves.by_chance[places], moves.blocks[places], padded_counts)
