"""Gradient boosting on what each seat was shown: a yardstick for how much of the choices can be predicted.

An act is taken apart into questions: "kind to this neighbour?", then "harsh?", for each neighbour in turn. A question
is asked only while the seat's acts allow both answers, so the products of the answers' chances sum to 1 over its acts.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.fitting.features import Features
from analysis.fitting.likelihood import SMALLEST_PROBABILITY
from analysis.histories import Sample
from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from games.rules import HARSH, KIND
from model_bots.replay import Step

BOOSTING = "boosting"
RULE = "Gradient-boosted trees on what the seat was shown so far. It has no theory, and cannot play."
SOURCE = "scikit-learn's HistGradientBoostingClassifier"
_SETTINGS = {
    "learning_rate": 0.05,
    "max_leaf_nodes": 12,
    "min_samples_leaf": 30,
    "l2_regularization": 5,
    "max_features": 0.25,
}
_MOST_TREES, _PATIENCE = 600, 20
# One in this many of the people that it is fitted to is first set aside, to find how many trees to grow.
_STOPPING = 8


def boosted_chances(samples: Sequence[Sample], seed: int) -> pd.Series:
    """The chance of each scored move, from the people in the other folds. It is indexed by the rows of the trace."""
    folds = pd.concat([sample.people["fold"] for sample in samples]).to_numpy()
    if len(set(folds)) < 2:
        raise InputError(f"{BOOSTING} learns from the people in other folds, so it needs at least two clusters.")
    scored = np.concatenate([sample.rows[sample.histories.scored] for sample in samples])
    features, answers, people, rows = map(np.concatenate, zip(*_questions(samples), strict=True))
    yes = np.empty(len(answers))
    for fold in np.unique(folds[people]):
        held_out = folds[people] == fold
        yes[held_out] = _predict(features[~held_out], answers[~held_out], people[~held_out], features[held_out], seed)
    chances = pd.Series(np.where(answers, yes, 1 - yes)).groupby(rows).prod()
    # A seat with a single act is asked nothing.
    return chances.reindex(scored, fill_value=1.0).clip(lower=SMALLEST_PROBABILITY)


def completeness(losses: pd.Series, chance: float, boosting: float) -> pd.Series:
    """Each model's gain over chance, as a share of boosting's (Fudenberg, Kleinberg, Liang & Mullainathan 2022)."""
    return (chance - losses) / (chance - boosting if boosting < chance else np.nan)


def _predict(features: Floats, answers: Bools, people: Ints, wanted: Floats, seed: int) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier

    stopping = pd.factorize(people, sort=True)[0] % _STOPPING == 0
    varies = (pd.DataFrame(features[~stopping]).nunique() > 1).to_numpy()
    if len(set(answers[~stopping])) < 2 or not varies.any():
        return np.full(len(wanted), (answers.sum() + 1) / (len(answers) + 2))
    features, wanted = features[:, varies], wanted[:, varies]
    trees = HistGradientBoostingClassifier(**_SETTINGS, random_state=np.random.default_rng(seed).integers(2**32))
    # On a busy machine, threads that wait for each other are far slower than one.
    with threadpool_limits(1):
        trees.set_params(max_iter=_MOST_TREES, early_stopping=True, n_iter_no_change=_PATIENCE)
        trees.fit(features[~stopping], answers[~stopping], X_val=features[stopping], y_val=answers[stopping])
        trees.set_params(max_iter=trees.n_iter_, early_stopping=False)
        return trees.fit(features, answers).predict_proba(wanted)[:, 1]


def _questions(samples: Sequence[Sample]) -> Iterator[tuple[Floats, Bools, Ints, Ints]]:
    """Batches of questions about scored moves: features by (question, feature), answers, people, and rows."""
    first = 0
    for sample in samples:
        everyone = np.arange(len(sample.people))
        for number, step in enumerate(sample.histories.steps(everyone)):
            if not number:
                past = Features(step.briefing)
            if step.starting is not None:
                past.begin_match(step.briefing, step.starting)
            for features, answers, is_open in _about_one_act(past, step):
                asked = is_open & sample.histories.scored[number]
                yield features.T[asked], answers[asked], first + everyone[asked], sample.rows[number, asked]
            past.learn(step.seen)
        first += len(everyone)


def _about_one_act(past: Features, step: Step) -> Iterator[tuple[Floats, Bools, Bools]]:
    """For each question: its features by (feature, seat), each seat's answer, and whether it had a choice."""
    known, values = step.briefing, past.values
    seats = np.arange(len(step.chosen))
    closeness = np.where(known.linked, past.closeness, -1)
    order = np.argsort(-closeness, axis=0, kind="stable")
    ranked = np.take_along_axis(closeness, order, axis=0)
    in_group = np.take_along_axis(getattr(known, "in_group", np.zeros_like(known.linked)), order, axis=0)
    possible, so_far = known.legal, np.zeros(len(seats))
    for place, neighbour in enumerate(order):
        gestures, later = known.gestures[:, neighbour, seats], slice(place + 1, None)
        to_come = [ranked[later].max(axis=0, initial=-1), in_group[later].sum(axis=0)]
        for gesture in (KIND, HARSH):
            makes_it = gestures == gesture
            answers = makes_it[step.seen.intended, seats]
            is_open = (possible & makes_it).any(axis=0) & (possible & ~makes_it).any(axis=0)
            question = np.broadcast_arrays(gesture, place, so_far, ranked[place], *to_come)
            yield np.vstack([values[:, neighbour, seats], question], dtype=np.float32), answers, is_open
            possible = possible & (makes_it == answers)
            so_far = so_far + answers
