"""`fit` against NUTS in NumPyro, whose own environment `NUTS_PYTHON` names."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from analysis.fitting import fit
from analysis.pilot import pilot
from tests.analysis.fitting.simulated import population_of
from validation.nuts.moves import moves_of

pytestmark = pytest.mark.long
REFERENCE = Path(__file__).parent / "nuts" / "reference.py"
TRUTHS = {
    "memory_one": [0.5, 2, -1, 0.5, -1.5],
    "probabilistic_tft": [0, 1.5, 1],
    "repeat_last": [1],
    "roth_erev": [0, -1.5, -1],
}
# What the manual advises for a paper
EFFORT = 4


def simulated(model):
    mean = np.array(TRUTHS[model])
    population = population_of(model, {"a": mean, "b": mean + 0.7}, np.eye(len(mean)) * 0.6)
    return pilot("ipd", population=population, payoffs="4,3,1,0", condition="a,b", groups=12, rounds=50, seed=1)


def real(montero):
    """The data have no treatment, so the later half of the pairs stands in for one."""
    pair = pd.factorize(montero.trace["cluster"], sort=True)[0]
    return montero.trace.assign(condition=np.where(pair < 23, "a", "b"))


def by_nuts(model, trace, folder):
    if "NUTS_PYTHON" not in os.environ:
        pytest.fail("NUTS_PYTHON must name a Python that has NumPyro. `make validate` makes one.")
    np.savez(folder / "moves.npz", **moves_of(trace))
    subprocess.run([os.environ["NUTS_PYTHON"], REFERENCE, model, folder / "moves.npz", folder / "nuts.npz"], check=True)
    return np.load(folder / "nuts.npz")


def gaps(estimates, lows, highs, draws, centre):
    """The largest distance in posterior SDs, and the largest relative difference in the intervals' width."""
    widths = np.ptp(np.quantile(draws, [0.025, 0.975], axis=0), axis=0).ravel()
    distances = np.abs(estimates - centre(draws, axis=0).ravel()) / draws.std(axis=0).ravel()
    return np.nanmax(distances), np.nanmax(np.abs((highs - lows) / widths - 1))


@pytest.mark.parametrize(
    ("model", "source"),
    [*((model, "simulated") for model in TRUTHS), *((model, "real") for model in list(TRUTHS)[:3])],
)
def test_the_posterior_agrees_with_nuts(model, source, montero, tmp_path):
    trace = simulated(model) if source == "simulated" else real(montero)
    nuts, result = by_nuts(model, trace, tmp_path), fit(trace, model, effort=EFFORT, workers=1)
    scales = {scale.name: scale for scale in result.spaces[model].scales}

    def on_the_real_line(rows, column):
        return logit([scales[name].position_of(value) for name, value in rows[["parameter", column]].to_numpy()])

    means = result.parameters.query("model == @model and by == 'all'")
    coefficients = result.coefficients.query("model == @model")
    people = result.posteriors.query("model == @model")
    found = {
        "means": gaps(*(on_the_real_line(means, end) for end in ("median", "low", "high")), nuts["mean"], np.median),
        "coefficients": gaps(
            *coefficients[["estimate", "low", "high"]].to_numpy().T,
            np.stack([nuts["intercept"], nuts["slope"]], axis=2),
            np.mean,
        ),
        "people": gaps(
            people["mean"].to_numpy(),
            *(on_the_real_line(people, end) for end in ("low", "high")),
            nuts["points"].swapaxes(1, 2),
            np.mean,
        ),
    }
    print(model, source, {name: np.round(pair, 2).tolist() for name, pair in found.items()})
    print(result.convergence.query("model == @model").round(2).to_string())
    assert np.max(list(found.values())) <= 0.25
