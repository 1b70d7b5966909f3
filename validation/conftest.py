"""Checks against public human data, which is not part of the project: `make validate DATA=folder`."""

import os
from pathlib import Path

import pandas as pd
import pytest

from analysis.fitting import results, stages
from analysis.fitting.boosting import BOOSTING, boosted_chances
from analysis.fitting.candidates import candidates, without_boosting
from analysis.fitting.comparison import compare
from analysis.fitting.formulas import variables_of
from analysis.fitting.run import evidence_of, with_folds, work_for
from analysis.histories import games_in, samples_of
from analysis.importing import read_traces
from analysis.scoring import scored_moves


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("DATA", ""))
    if not (folder / "montero2022").is_dir():
        pytest.fail("DATA must name the folder with the public data sets: see docs/reference/validation.md.")
    return folder.resolve()


@pytest.fixture(scope="session")
def montero_columns():
    return "participant=player,partner=opponent,action=action_player,partner_action=action_opponent"


@pytest.fixture(scope="session")
def montero(data, montero_columns):
    return read_traces(
        data / "montero2022" / "fix.csv", columns=montero_columns, payoffs="4,3,1,0", level="descriptive"
    )


@pytest.fixture(scope="session")
def ranking():
    """The comparison that `fit` makes, by model, without the estimates that take most of its time."""

    def rank(trace, models, folds, effort=1):
        scored, (models, boosts) = scored_moves(trace), without_boosting(models)
        samples, _ = with_folds(samples_of(trace, scored), folds, 0)
        variables = variables_of(trace, scored, (), None)
        predicted = {BOOSTING: results.as_predictions(samples, boosted_chances(samples, 0))} if boosts else {}
        for label, space in candidates(models, games_in(samples), samples[-1].histories.level).items():
            predicted[label] = stages.held_out(work_for(space, samples, variables, (), 0, effort)).predictions
        held_out = results.stacked({label: results.held_out_table(samples, each) for label, each in predicted.items()})
        people = pd.concat([sample.people for sample in samples], ignore_index=True)
        table = compare(people, evidence_of(people, held_out)).set_index("model")
        print(table[["log_loss", "difference", "difference_low", "difference_high"]].round(3).to_string())
        return table

    return rank
