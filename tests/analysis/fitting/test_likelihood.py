"""The short cuts of a fit give what a plain replay gives."""

import numpy as np
import pytest

from analysis.fitting.chain_likelihood import ChainLikelihood
from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.likelihood import Likelihood
from analysis.fitting.linear import LinearLikelihood, likelihood_of
from analysis.fitting.proposals import inverse_root
from analysis.fitting.space import Space
from analysis.pilot import pilot
from games.trace import joined
from model_bots.memory_one import MemoryOne
from model_bots.registry import all_models
from model_bots.spec import Spec
from tests.analysis.fitting.simulated import sample_of, space_of, work_of

LINEAR = [(name, game) for name, model in all_models().items() if model.linear_in for game in model.games]


@pytest.fixture(scope="module")
def histories():
    """Of every kind of length, with noise, and with seats that have different acts."""
    common = {"bots": "random", "groups": 2, "matches": 4, "execution_noise": 0.1}
    lengths = [{"continuation": 0.7}, {"rounds": 5, "length": "fixed"}, {"rounds": 3, "payoffs": "9,4,2,1"}]
    dilemma = joined([pilot("ipd", seed=seed, **common, **length) for seed, length in enumerate(lengths)])
    network = pilot("network", network="line:3", payoffs="2", may_pass=True, continuation=0.7, **common)
    return {"ipd": sample_of(dilemma).histories, "network": sample_of(network).histories}


@pytest.mark.parametrize(("name", "game"), LINEAR)
def test_a_linear_models_terms_give_the_likelihood_of_a_replay(histories, name, game):
    rng, played = np.random.default_rng(0), histories[game]
    first = space_of(name).names[0]
    blocks = played.starts.cumsum(axis=0) % 2
    for space in (space_of(f"{name}(lapse=fit)"), Space.of(Spec.of(name, **{"lapse": 0.2, first: 0.3}))):
        who = rng.permutation(played.people)[:5]
        points = rng.normal(0, 0.3, (space.size, 2, len(who), 3))
        linear = likelihood_of(space, played, blocks)
        assert isinstance(linear, LinearLikelihood)
        expected = Likelihood(space, played, blocks).probabilities(who, points)
        np.testing.assert_allclose(linear.probabilities(who, points), expected, atol=1e-10)
        np.testing.assert_allclose(linear.of_people(who, points), np.log(expected).sum(axis=0), atol=1e-5)


def test_an_own_model_that_builds_on_a_linear_one_is_replayed(histories):
    class Squared(MemoryOne):
        def rule(self):
            return [chance**2 for chance in super().rule()]

    likelihood = likelihood_of(Space.of(Spec(Squared, {})), histories["ipd"])
    first_move = likelihood.probabilities(np.array([0]), np.zeros((5, 1, 1)))[0, 0, 0]
    assert first_move in (0.25, 0.75)


@pytest.mark.parametrize("model", ["ibl_cultural", "memory_one"])
def test_studies_side_by_side_have_the_likelihoods_that_each_has_alone(model):
    """Their matches differ in length and in payoffs, and each has two levels and a factor within people."""
    design = {"level": "descriptive,cultural", "groups": 2, "matches": 4, "continuation": 0.6, "bots": "random"}
    studies = []
    for seed, payoffs in enumerate([["4,3,1,0", "9,4,2,1"], ["7,6,2,1", "9,4,2,1"]]):
        trace = pilot("ipd", vary_within={"payoffs": payoffs}, seed=seed, **design)
        work = work_of(trace, model, "~ match")
        studies.append(Hierarchy(work.space, work.samples, work.regression))
    rng = np.random.default_rng(2)
    people, size = studies[0].people, studies[0].size
    members, tries = rng.random((2, 3, people)) < 0.7, rng.normal(0, 0.5, (1 + size, 6, people, size))
    together = ChainLikelihood(studies, members)
    for number, study in enumerate(studies):
        alone, chains = ChainLikelihood([study], members[number, None]), slice(3 * number, 3 * number + 3)
        np.testing.assert_allclose(together.of_people(tries)[:, chains], alone.of_people(tries[:, chains]), atol=1e-9)
        for found, expected in zip(together.differences(tries), alone.differences(tries[:, chains]), strict=True):
            np.testing.assert_allclose(found[chains], expected, rtol=1e-6, atol=1e-9)
    assert (together.of_people(tries[0]) < 0).tolist() == members.reshape(6, people).tolist()


def test_many_matrices_have_the_inverse_roots_that_each_has():
    factors = np.random.default_rng(1).normal(size=(3, 40, 5, 9))
    precisions = factors @ factors.mT
    np.testing.assert_allclose(inverse_root(precisions), [inverse_root(each) for each in precisions], atol=1e-10)
