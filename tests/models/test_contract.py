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
from games.view import View
from model_bots import Option
from model_bots.catalogue import rule_of
from model_bots.noise import AveragedNoise
from model_bots.play_trace import play_trace
from model_bots.players import Bot
from model_bots.registry import all_models, load_models
from model_bots.replay import replay
from model_bots.simulator import Design, simulate
from model_bots.spec import Spec

# Lapses make the bots stray into histories that their own rules would never produce.
LAPSE = 0.15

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
            for game in model.games:
                levels = [level for level in Level if spec.suits(game, level)]
                for level in levels if name in ("ibl_hsi", "adaptive_reciprocity") else levels[:1]:
                    yield pytest.param(spec, make_game(game), level, id=f"{spec}-{game}-{level}")


def registered_bases(model):
    return [base for base in model.__mro__[1:] if base in all_models().values()]


every_variant = pytest.mark.parametrize(("spec", "game", "level"), list(variants()))


def played(spec, game, level, groups, rounds):
    return simulate(Design((game,), level, (spec,) * len(game.seats), groups, rounds, seed=11, pool=2))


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
        actions.append(step.seen.action)
        model.learn(step.seen)
    return np.array(chances), np.array(actions)


@every_variant
def test_the_likelihood_matches_the_frequencies_of_its_own_simulation(spec, game, level):
    histories = histories_of(played(spec, game, level, 400 // len(game.seats), (14, 8)))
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
    design, seat, home = play.design, 1, 2
    # One is asked in every round, as in a session. The other only hears the rounds, as after a restart.
    running, rebuilt = (Bot(spec, level, design.seed, home, seat) for _ in range(2))
    for step in range(18):
        if step % 9 == 0:
            members = design.members(design.all_groups, step // 9)
            table, identities = list(members[seat]).index(home), design.identities(members)
            for bot in (running, rebuilt):
                bot.begin_match(game, seat, None if identities is None else identities[:, table])
        assert running.choose() == running.choose() == play.actions[seat, step, table]
        if step >= 12:
            assert rebuilt.choose() == play.actions[seat, step, table]
        for bot in (running, rebuilt):
            bot.learn(play.profiles[step, table])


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
    for rules, identities, actions in two_worlds(game, level, np.random.default_rng(5)):
        view = View.of_seat(rules, level, 0, identities)
        model, chances = spec.model(view.briefing, spec.values), []
        for profile in rules.profile(actions):
            chances.append(model.policy(AveragedNoise()))
            model.learn(view.observe(profile))
        worlds.append(chances)
    assert np.array_equal(*worlds)


@every_variant
def test_a_new_match_for_some_seats_leaves_the_others_alone(spec, game, level):
    steps = list(histories_of(played(spec, game, level, 2, (12,))).steps(np.arange(4)))
    model = spec.model(steps[0].briefing, spec.values)
    for step in steps[:6]:
        model.learn(step.seen)
    untouched, renewed = clone(model), clone(model)
    starting = np.array([True, False, True, False])
    model.next_match(steps[0].briefing, starting)
    renewed.next_match(steps[0].briefing, starting | True)
    for step in steps[6:]:
        mixed, old, new = (each.policy(AveragedNoise()) for each in (model, untouched, renewed))
        np.testing.assert_allclose(mixed, np.where(starting, new, old), atol=1e-12)
        for each in (model, untouched, renewed):
            each.learn(step.seen)


def clone(model):
    from model_bots.ibl import kernels

    return copy.deepcopy(model, {id(kernels): kernels})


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
    for name in model.games:
        for payoffs in (None, extreme[name]):
            game = make_game(name, payoffs)
            values = {key: rng.choice([each.low, each.high], 32) for key, each in numbers.items()}
            seats = rng.integers(len(game.seats), size=32)
            view = View([game], Level.CULTURAL, seats, identities=rng.integers(2, size=(len(game.seats), 32)))
            player = model(view.briefing, values)
            for profiles in rng.integers(game.actions.shape[1], size=(30, 32)):
                chances = player.policy(AveragedNoise())
                assert chances.min() > -1e-12
                np.testing.assert_allclose(chances.sum(axis=0), 1)
                player.learn(view.observe(profiles))
