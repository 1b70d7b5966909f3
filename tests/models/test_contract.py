"""What every registered model must do, in each of its games and with each choice of each option.

Set STUDY to a study folder to include its own models.
"""

import copy
import os

import numpy as np
import pytest

from analysis.histories import samples_of
from games.catalogue import make_game
from games.levels import Level
from games.rules import Terms
from games.view import View
from model_bots import Option
from model_bots.catalogue import rule_of
from model_bots.noise import AveragedNoise
from model_bots.play_trace import play_trace
from model_bots.players import Bot
from model_bots.registry import all_models, load_models
from model_bots.replay import replay
from model_bots.spec import Spec
from tests.models import seats

# Lapses make the bots stray into histories that their own rules would never produce.
LAPSE = 0.15
NOISE = 0.1
# Unequal degrees, a link that runs one way, links without punishment, a seat with one target, passing and costs.
UNEVEN = "AB=9/4,AC=6,AD=2/3,BA=4/9,BC=3,CA=6/1,CB=5/5,DA=7,DC=1/2,EA=3,may_pass=1,act_cost=0.5"
GAMES = {
    "dilemma": make_game("ipd", "10,1,-1,-10/5,4,1,-2"),
    "uneven": make_game("network", UNEVEN),
    "square": make_game("network"),
    "several": make_game("network", f"{UNEVEN},acts=2"),
    "line": make_game("network", "3", network="line:3"),
}

if "STUDY" in os.environ:
    load_models(os.environ["STUDY"])


def variants():
    for name, model in all_models().items():
        settings = [{}]
        for key, parameter in model.parameters().items():
            # A variant of another model is covered by that model's options.
            if isinstance(parameter, Option) and not any(key in dir(base) for base in registered_bases(model)):
                settings += [{key: choice} for choice in parameter.choices[1:]]
        for values in settings:
            spec = Spec.of(name, lapse=LAPSE, **values)
            suited = [title for title, game in GAMES.items() if spec.suits(game, Level.CULTURAL)]
            # A model's options, and its variants, are tried in the dilemma and in the first network that suits.
            if values or registered_bases(model):
                suited = suited[: len(model.games)]
            for title in suited:
                levels = [level for level in Level if spec.suits(GAMES[title], level)]
                for level in levels if name in ("ibl_hsi", "adaptive_reciprocity") else levels[:1]:
                    yield pytest.param(spec, GAMES[title], level, id=f"{spec}-{title}-{level}")


def registered_bases(model):
    return [base for base in model.__mro__[1:] if base in all_models().values()]


every_variant = pytest.mark.parametrize(("spec", "game", "level"), list(variants()))


def played(spec, game, level, groups, rounds):
    settings = {"payoffs": game.text, "level": str(level), "lengths": rounds, "pool": 2, "execution_noise": NOISE}
    return seats.played(spec, game.name, groups, seed=11, **settings)


def histories_of(play):
    trace = play_trace(play)
    return samples_of(trace, trace["controller"] == "bot")[0].histories


def worst_miscalibration(chances, actions):
    """The largest z-score of observed against predicted counts, by action and by size of the prediction."""
    worst = 0
    for action in range(chances.shape[1]):
        predicted, happened = chances[:, action].ravel(), (actions == action).ravel()
        bins = np.digitize(predicted, [0.1, 0.3, 0.5, 0.7, 0.9])
        excess, variance = np.bincount(bins, happened - predicted), np.bincount(bins, predicted * (1 - predicted))
        worst = max(worst, np.abs(excess / np.sqrt(variance + 1)).max())
    return worst


def forced(spec, histories):
    """The likelihood's full probabilities, and the moves made."""
    chances, actions, model = [], [], None
    for step in histories.steps(np.arange(histories.people)):
        if model is None:
            model = spec.model(step.briefing, spec.values)
        elif step.starting is not None:
            model.next_match(step.briefing, step.starting)
        chances.append(model.policy(AveragedNoise()))
        actions.append(step.seen.intended)
        model.learn(step.seen)
    return np.array(chances), np.array(actions)


@every_variant
def test_the_likelihood_matches_the_frequencies_of_its_own_simulation(spec, game, level):
    histories = histories_of(played(spec, game, level, 200 // len(game.seats) * 2, (14, 8)))
    chances, actions = forced(spec, histories)
    assert worst_miscalibration(chances, actions) < 4.5
    observed = replay(spec.model, spec.values, histories.steps(np.arange(histories.people)))
    assert np.array_equal(observed, np.take_along_axis(chances, actions[:, None], axis=1)[:, 0])


def test_that_check_notices_a_likelihood_that_is_a_little_wrong():
    histories = histories_of(played(Spec.of("ibl", lapse=LAPSE), make_game("ipd"), Level.NONSOCIAL, 200, (14, 8)))
    assert worst_miscalibration(*forced(Spec.of("ibl", lapse=LAPSE, inertia=0.1), histories)) > 4.5


@every_variant
def test_a_live_bot_rebuilt_from_history_plays_as_its_seat_did_in_a_batch(spec, game, level):
    play = played(spec, game, level, 4, (9, 9))
    matches, seat, home = play.matches, 1, 2
    # One is asked in every round, as in a session. The other only hears the rounds, as after a restart.
    running, rebuilt = (Bot(spec, level, play.simulation.seed, home, seat) for _ in range(2))
    for step in range(18):
        if step % 9 == 0:
            table = matches.tables[step // 9, seat, home]
            members = np.arange(len(game.seats)), matches.homes[step // 9, :, table]
            for bot in (running, rebuilt):
                bot.begin_match(matches.terms[0], {}, None if level < Level.CULTURAL else matches.identities[members])
        choice = play.intended[seat, step, table]
        assert running.choose() == running.choose() == choice
        if step >= 12:
            assert rebuilt.choose() == choice
        for bot in (running, rebuilt):
            bot.learn(play.actions[:, step, table], choice)


def two_worlds(game, level, rng):
    """Two games, identities and histories that differ in what the level hides from seat A, and only in that."""
    identities = [["blue"] * len(game.seats), ["blue"] + ["orange"] * (len(game.seats) - 1)]
    actions = rng.integers(game.n_actions, size=(len(game.seats), 25))
    twin, twin_actions = game, actions.copy()
    if level < Level.EXPERIENTIAL and game.name == "ipd":
        twin, twin_actions[1] = make_game("ipd", "-1,-10,10,1"), 1 - actions[1]
    elif level < Level.EXPERIENTIAL:
        # B and C trade their amounts and their moves, and D moves differently.
        twin = make_game("network", "AB=1/1,AC=2/2,BA=6/1,BD=3/3,CA=4/9,CD=5/5,DB=7/7,DC=8/8")
        twin_actions[1:] = actions[2], actions[1], 3 - actions[3]
    elif level == Level.EXPERIENTIAL and game.name == "ipd":
        actions[1] |= 1 - actions[0]  # Mutual cooperation never occurs, so its payoff stays unknown.
        twin, twin_actions = make_game("ipd", "10,7,-1,-10"), actions
    elif level == Level.EXPERIENTIAL:
        actions &= 2  # Nobody punishes, so those amounts stay unknown.
        twin, twin_actions = make_game("network", condition="RH.PL.sa"), actions
    return zip((game, twin), identities, (actions, twin_actions), strict=True)


@pytest.mark.parametrize(("spec", "game", "level"), [each for each in variants() if each.values[2] < Level.CULTURAL])
def test_hidden_information_cannot_change_its_choice(spec, game, level):
    worlds = []
    for rules, identities, actions in two_worlds(make_game(game.name), level, np.random.default_rng(5)):
        view = View.of_seat(Terms(rules), level, 0, identities)
        model, chances = spec.model(view.briefing, spec.values), []
        for acts in actions.T:
            chances.append(model.policy(AveragedNoise()))
            model.learn(view.observe_round(acts))
        worlds.append(chances)
    assert np.array_equal(*worlds)


@every_variant
def test_a_new_match_for_some_seats_leaves_the_others_alone(spec, game, level):
    steps = list(histories_of(played(spec, game, level, 2, (12,))).steps(np.arange(4)))
    model = spec.model(steps[0].briefing, spec.values)
    for step in steps[:6]:
        model.learn(step.seen)
        # Later restarts on the same terms reuse this one's state, and take the parameters to be as they were.
        if step is steps[2]:
            model.next_match(step.briefing, np.array([False, True, True, False]))
    new = spec.model(steps[0].briefing, spec.values)
    assert all(np.array_equal(getattr(model, name), getattr(new, name)) for name in model.parameters())
    untouched, renewed = copy.deepcopy(model), copy.deepcopy(model)
    starting = np.array([True, False, True, False])
    model.next_match(steps[0].briefing, starting)
    renewed.next_match(steps[0].briefing, starting | True)
    for step in steps[6:]:
        mixed, old, new = (each.policy(AveragedNoise()) for each in (model, untouched, renewed))
        np.testing.assert_allclose(mixed, np.where(starting, new, old), atol=1e-12)
        for each in (model, untouched, renewed):
            each.learn(step.seen)


@pytest.mark.parametrize("model", all_models().values(), ids=all_models())
def test_it_declares_its_rule_and_sound_parameters(model):
    assert rule_of(model).endswith(".")
    for level in Level:
        for name, value in model.defaults(level).items():
            assert model.parameters()[name].check(name, value) == value
    for name in model.free or ():
        parameter = model.parameters()[name]
        low, high = parameter.search or (parameter.low, parameter.high)
        assert parameter.low <= low < high <= parameter.high


@pytest.mark.parametrize("model", all_models().values(), ids=all_models())
def test_it_plays_at_the_ends_of_every_range_and_under_extreme_payoffs(model):
    rng = np.random.default_rng(3)
    numbers = {name: each for name, each in model.parameters().items() if not isinstance(each, Option)}
    # All-zero weights, and a temperature that is too low for its noise, are refused by `check`.
    numbers = {name: each for name, each in numbers.items() if name not in ("temperature", "reward_first")}
    extreme = {"ipd": "1e9,1e-3,0,-1e9", "network": "AB=1e9/0,AC=0/0,BA=0/0,BD=1/1e9,CA=0/0,CD=9/4,DB=1/6,DC=4/9"}
    for game in [*GAMES.values(), *(make_game(*each) for each in extreme.items())]:
        if Spec(model).suits(game, Level.CULTURAL):
            values = {key: rng.choice([each.low, each.high], 32) for key, each in numbers.items()}
            view = batch_view([game], rng.integers(len(game.seats), size=32))
            player = model(view.briefing, values)
            for _ in range(20):
                chances = player.policy(AveragedNoise())
                assert chances.min() > -1e-12
                np.testing.assert_allclose(chances.sum(axis=0), 1)
                player.learn(view.observe(random_actions(game, 32, rng)))


def batch_view(games, seat_of_member, index=0):
    size = max(len(game.seats) for game in games)
    identities = np.tile(np.arange(size) % 3 == 0, (len(seat_of_member), 1)).T
    return View([Terms(game) for game in games], Level.CULTURAL, seat_of_member, index, identities)


def random_actions(game, groups, rng):
    return rng.integers([[len(acts)] for acts in game.acts], size=(len(game.seats), groups), dtype=np.int16)


def network_variants(title):
    specs = {str(each.values[0]): each.values[0] for each in variants()}
    return [pytest.param(spec, id=text) for text, spec in specs.items() if spec.suits(GAMES[title], Level.CULTURAL)]


def without_noise(spec):
    """Which draws an instance gets depends on how many acts the batch has."""
    return {**spec.values, "noise": 0, "temperature": 1} if "noise" in spec.model.parameters() else spec.values


@pytest.mark.parametrize("spec", network_variants("uneven"))
@pytest.mark.parametrize("title", ["square", "line"])
def test_padding_for_a_larger_game_in_the_batch_changes_no_probability(spec, title):
    game, larger, rng = GAMES[title], GAMES["uneven"], np.random.default_rng(2)
    size = len(game.seats)
    alone = batch_view([game], np.arange(size))
    beside = batch_view([game, larger], np.arange(size + 1) % size, np.arange(size + 1) // size)
    first, second = (spec.model(view.briefing, without_noise(spec)) for view in (alone, beside))
    for _ in range(15):
        padded = second.policy(AveragedNoise())[: game.n_actions, :size]
        np.testing.assert_allclose(padded, first.policy(AveragedNoise()), atol=1e-9)
        actions = random_actions(larger, size + 1, rng)
        actions[:, :size] = 0
        actions[:size, :size] = random_actions(game, size, rng)
        first.learn(alone.observe(actions[:size, :size]))
        second.learn(beside.observe(actions))


@pytest.mark.parametrize("spec", network_variants("uneven"))
def test_a_player_who_moves_to_a_seat_with_other_acts_keeps_to_them(spec):
    game, rng, model = GAMES["uneven"], np.random.default_rng(4), None
    for match in range(3):
        view = batch_view([game], (np.arange(5) + 2 * match) % 5)
        if model:
            model.next_match(view.briefing, np.ones(5, dtype=bool))
        model = model or spec.model(view.briefing, spec.values)
        for _ in range(6):
            assert not model.policy(AveragedNoise())[~view.briefing.legal].any()
            model.learn(view.observe(random_actions(game, 5, rng)))


@every_variant
def test_inner_quantities_are_finite_have_a_stated_shape_and_change_nothing(spec, game, level):
    view, rng = batch_view([game], np.arange(3) % 2), np.random.default_rng(6)
    asked, left_alone = (spec.model(view.briefing, spec.values) for _ in range(2))
    for _ in range(4):
        for quantity in asked.inner().values():
            assert quantity.shape in ((3,), (game.n_actions, 3))
            assert np.isfinite(quantity).all()
        seen = view.observe(random_actions(game, 3, rng))
        asked.learn(seen)
        left_alone.learn(seen)
    assert np.array_equal(asked.policy(AveragedNoise()), left_alone.policy(AveragedNoise()))
