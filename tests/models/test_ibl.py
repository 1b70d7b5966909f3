import math

import numpy as np
import pyactup
import pytest
from scipy import stats

from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.rules import Terms
from games.view import View
from model_bots.ibl.model import IBL
from model_bots.ibl.relations import Relations
from model_bots.noise import AveragedNoise
from model_bots.spec import Spec
from tests.models.seats import CC, CD, DC, DD, Seat, played

IPD = make_game("ipd")
C, D = 0, 1


def after(rounds, game=IPD, identities=("x", "x"), **values):
    seat = Seat("ibl", game, identities=identities, **values)
    seat.after(*rounds)
    return seat.model


def blended(model):
    return model.inner()["blended_value"][:, 0]


def activations(model):
    return model.memory.activations()[:, 0]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("partial", [False, True])
def test_blended_values_agree_with_pyactup(seed, partial):
    rng = np.random.default_rng(seed)
    decay, temperature, penalty = rng.uniform(0.1, 8), rng.uniform(0.2, 3), rng.uniform(0.2, 4)
    game = make_game("ipd", list(rng.choice(40, 4, replace=False) - 20))
    situation = "both" if partial else "none"
    values = {"decay": decay, "noise": 0, "temperature": temperature, "mismatch": penalty, "situation": situation}
    values["identity_mismatch"] = 2 * penalty

    oracle = pyactup.Memory(noise=0, decay=decay, temperature=temperature, mismatch=penalty)
    oracle.similarity(["move"], lambda a, b: float(a == b or "any" in (a, b)))
    oracle.similarity(["identity"], lambda a, b: float(a == b or "any" in (a, b)), weight=2)
    prior = 2 * game.matrix(0).max() - game.matrix(0).min()
    for action in (C, D):
        oracle.learn({"action": action, "points": prior, "move": "any", "identity": "any"})
    oracle.advance()

    model = None
    for partner in ("blue", "red", "blue"):
        view = View.of_seat(Terms(game), Level.CULTURAL, 0, ["blue", partner])
        if model:
            model.next_match(view.briefing, np.array([True]))
        model = model or IBL(view.briefing, values)
        move = "none"
        for own, other in rng.integers(2, size=(25, 2)).tolist():
            cue = {"move": move, "identity": partner} if partial else {"move": "any", "identity": "any"}
            expected = [oracle.blend("points", {"action": action, **cue}) for action in (C, D)]
            np.testing.assert_allclose(blended(model), expected, rtol=0, atol=1e-9)
            oracle.learn({"action": own, "points": game.matrix(0)[own, other], **cue}, advance=1)
            model.learn(view.observe_round([own, other]))
            move = other


def test_spreading_activation_follows_equation_3():
    # Rounds: C after nothing, D after their C, C after their C. Now their last move is C again, at time 4.
    model = after([CC, DC, CC], situation="other_move", decay=0.5, association=2, attention=1.5, mismatch=0.7)
    spread = 1.5 * (2 - math.log(2 + 1))  # Two instances hold "they cooperated", and one is added for itself.
    priors = [-0.5 * math.log(4)] * 2
    expected = [*priors, -0.5 * math.log(3) - 0.7, -0.5 * math.log(2) + spread, 0 + spread]
    np.testing.assert_allclose(activations(model), expected)


def test_attention_is_divided_equally_among_the_attributes():
    model = after([CC, CD], situation="both", decay=1, association=3, attention=1, mismatch=0, identity_mismatch=0)
    # Their last move, D, is in no instance. Their identity is in both.
    by_identity = 0.5 * (3 - math.log(3))
    np.testing.assert_allclose(activations(model)[2:], [-math.log(2) + by_identity, by_identity])


@pytest.mark.parametrize(("distribution", "law"), [("gaussian", stats.norm), ("logistic", stats.logistic)])
def test_choice_probabilities_agree_with_noise_drawn_by_scipy(distribution, law):
    model = after([CC, DD, CD, DC, DD, CC], decay=1, noise=1.5, distribution=distribution)
    points, actions = np.array([30, 30, 1, -1, -10, 10]), np.array([C, D, C, D, C, D])
    noisy = activations(model) + law.rvs(scale=1.5, size=(200_000, 6), random_state=1)
    weights = np.exp(noisy / (1.5 * math.sqrt(2)))
    value = [weights[:, actions == a] @ points[actions == a] / weights[:, actions == a].sum(axis=1) for a in (C, D)]
    assert model.policy(AveragedNoise())[C, 0] == pytest.approx((value[C] > value[D]).mean(), abs=0.03)


def test_a_high_decay_and_a_low_temperature_do_not_underflow():
    model = after([CC] + [DD] * 3000, decay=20, noise=0.01)
    weight = ((3001 / 3002) ** 20) ** (1 / (0.01 * math.sqrt(2)))  # The prior's, beside the one cooperation's
    assert blended(model)[C] == pytest.approx((1 + 30 * weight) / (1 + weight))


@pytest.mark.parametrize(
    ("values", "moves", "utility"),
    [
        ({"other_weight": 0.5}, CD, -10 + 0.5 * 10),
        ({"envy": 0.2, "guilt": 0.1}, CD, -10 - 0.2 * 20),
        ({"envy": 0.2, "guilt": 0.1}, DC, 10 - 0.1 * 20),
        ({"regret": 0.5}, CC, 1 - 0.5 * 9),
        ({"regret": 0.5}, DD, -1),
        ({"other_weight": 1, "in_group_bias": 0.2}, CC, 1 + 1.2),
        ({"other_weight": 1, "in_group_bias": 0.2, "identities": ("x", "y")}, CC, 1 + 0.8),
    ],
)
def test_utility_of_one_experience(values, moves, utility):
    # With no decay, the prior and the one instance weigh the same.
    assert blended(after([moves], decay=0, **values))[moves[0]] == pytest.approx((30 + utility) / 2)


def test_losses_and_being_behind_fade_at_their_own_rates():
    model = after([CD, DD, DC, CC], decay=2, loss_decay=0.5, behind_decay=0.4)
    np.testing.assert_allclose(activations(model)[2:], -2 * np.log([4, 3, 2, 1]) * [0.5 * 0.4, 0.5, 1, 1])


def test_a_foregone_payoff_is_stored_as_if_experienced():
    np.testing.assert_allclose(blended(after([CC], decay=0, foregone="experienced")), [(30 + 1) / 2, (30 + 10) / 2])


def test_the_table_is_in_memory_from_the_start():
    np.testing.assert_allclose(blended(after([], table="initial")), [(30 + 1 - 10) / 3, (30 + 10 - 1) / 3])
    kept = after([], table="mirrored", table_strength=0.25, noise=0, temperature=1)
    np.testing.assert_allclose(blended(kept), [(30 + 0.25) / 1.25, (30 - 0.25) / 1.25])


def test_inertia_mixes_in_the_last_move():
    plain, inert = (after([DC, CD], noise=1, inertia=share).policy(AveragedNoise())[C, 0] for share in (0, 0.6))
    assert inert == pytest.approx(0.6 + 0.4 * plain)
    surprised = after([DC, CD], noise=1, inertia=0.6, inertia_rule="surprise")
    # 30 was expected both times; 10 and -10 came.
    stay = 0.6 ** (40 / (40 + 20 / 200 + (40 - 20 / 200) / 200))
    assert surprised.policy(AveragedNoise())[C, 0] == pytest.approx(stay + (1 - stay) * plain)


def test_in_the_network_points_are_credited_to_the_act_before():
    network = make_game("network")
    # A rewards B, then punishes C, while both reward A: 10 points in each round.
    model = after([(0,), (3,)], network, ["x"] * 4, decay=0)
    np.testing.assert_allclose(blended(model), [(30 + 10) / 2, 30, 30, 30])


def test_a_temperature_too_low_for_the_noise_is_refused():
    with pytest.raises(InputError, match=r"temperature of at least 0\.2"):
        Spec.of("ibl", noise=5, temperature=0.01).check(IPD, Level.NONSOCIAL)


def test_ibl_hsi_has_the_order_that_it_was_built_to_assume():
    def cooperation(level, matching="random"):
        return 1 - played("ibl_hsi", "ipd", 400, 2027, level=str(level), matching=matching).actions.mean()

    nonsocial, minimal, experiential, descriptive = map(cooperation, list(Level)[:4])
    assert experiential >= max(nonsocial, minimal) + 0.1
    assert descriptive >= experiential + 0.1
    assert cooperation(Level.CULTURAL, "in_group") > cooperation(Level.CULTURAL, "out_group") + 0.1


@pytest.mark.parametrize("game", [make_game("ipd", "10,0,0,-10"), make_game("network")], ids=["ipd", "network"])
@pytest.mark.parametrize("distribution", ["gaussian", "logistic"])
def test_the_likelihoods_short_cuts_change_no_draw(game, distribution, monkeypatch):
    # Equal payoffs and quick forgetting leave many draws to be decided by an instance of almost no weight.
    rng, n = np.random.default_rng(0), 300
    view = View([Terms(game)], Level.DESCRIPTIVE, np.zeros(n, dtype=int))
    values = {"decay": np.exp(rng.uniform(-3, 3, n)), "noise": np.exp(rng.uniform(-3, 2, n))}
    rounds = rng.integers(game.n_actions, size=(30, len(game.seats), n), dtype=np.int16)

    def chances():
        model, found = IBL(view.briefing, values | {"distribution": distribution}), []
        for actions in rounds:
            found.append(model.policy(AveragedNoise()))
            model.learn(view.observe(actions))
        return found

    quick = chances()
    monkeypatch.setattr("model_bots.ibl.wins._WIDEST_ROUGH_RANGE", 0)
    np.testing.assert_allclose(quick, chances(), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "game"), [(IBL, IPD), (IBL, make_game("network")), (Relations, make_game("network"))]
)
def test_parameters_that_change_between_matches_apply_to_all_that_is_remembered(model, game):
    rng, view = np.random.default_rng(1), View([Terms(game)], Level.DESCRIPTIVE, np.zeros(2, dtype=int))
    fixed = {"situation": "other_move", "loss_decay": 0.5}
    first, second = (fixed | {name: rng.uniform(0.3, 3, 2) for name in ("decay", "noise", "mismatch")} for _ in "12")
    players = [model(view.briefing, values) for values in (first, first, second)]
    players[0].use_values(second)
    for _ in range(2):
        for actions in rng.integers(game.n_actions, size=(8, len(game.seats), 2), dtype=np.int16):
            for player in players:
                player.learn(view.observe(actions))
        for player in players:
            player.next_match(view.briefing, np.array([False, True]))
    found, before, since = (player.blended if model is IBL else player.policy(AveragedNoise()) for player in players)
    assert not np.allclose(before[:, 1], since[:, 1])
    np.testing.assert_allclose(found, np.where([False, True], since, before), atol=1e-12)
