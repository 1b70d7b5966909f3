import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from games.catalogue import make_game
from games.levels import Level
from games.rules import Terms
from games.view import View
from model_bots.experienced import ExperiencedReciprocity
from model_bots.noise import AveragedNoise
from model_bots.typical import shipped
from tests.models.seats import CC, CD, DC, DD

WEIGHTS = shipped("ipd").population.fixed
MATCH = [CC, CD, DC, DD]


def after(*matches, payoffs="5,3,1,0", level=Level.DESCRIPTIVE, new_partner=True, seat=0, **terms):
    """The model once it has played these matches, of which the last goes on."""
    view = View.of_seat(Terms(make_game("ipd", payoffs), **terms), level, seat, new_partner=new_partner)
    model = ExperiencedReciprocity(view.briefing, WEIGHTS)
    for number, rounds in enumerate(matches):
        if number:
            model.next_match(view.briefing, np.array([True]))
        for actions in rounds:
            model.learn(view.observe_round(actions))
    return model


def chance(*matches, **setting):
    return after(*matches, **setting).policy(AveragedNoise())[0, 0]


def test_terms_worked_by_hand():
    # Scaled, T, R, P, S are 1, .6, .2, 0. The first match earns .4 − .2 more than P, in 2 rounds of 4 expected.
    terms = after([CC, CD], [], continuation=0.75).terms()
    expected = {
        "incentive": 2 * math.tanh((4 * 0.4 - 1) / 2),
        "conviction": 2 * math.tanh((4 * 0.4 - 1) / 2) / 9,
        "impression": 0.5 * ((0.4 - 1) / 1.4 + 0.5),
        "reinforcement": 0.3 * math.tanh(0.2),
        "long_match": math.tanh(2 / 4 - 1),
        "trust": 0.1 + 0.1 * (-1 - 0.1),
        "warming": 2 / 22,
        "goodwill": 0,
    }
    assert {name: terms[name][0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ({"payoffs": "5,3,1,0"}, {"payoffs": "5,4,1,0"}),
        ({"payoffs": "8,3,1,0"}, {"payoffs": "5,3,1,0"}),
        ({"payoffs": "5,3,1,-4"}, {"payoffs": "5,3,1,0"}),
        ({"payoffs": "5,1,3,0"}, {"payoffs": "2,4,1,3"}),
        ({"payoffs": "5,4,1,0/9,2,1,0", "seat": 1}, {"payoffs": "5,4,1,0/9,2,1,0"}),
        ({"continuation": 0.5}, {"continuation": 0.9}),
        ({"horizon": 1}, {"horizon": 4}),
        ({"horizon": 4}, {"horizon": 10}),
    ],
)
def test_it_opens_more_kindly_where_that_pays(less, more):
    assert chance(**less) < chance(**more)


def test_a_one_shot_game_is_the_same_however_it_is_stated():
    matches = [CC], [CD], [DD], []
    assert chance(*matches, horizon=1) == chance(*matches, continuation=0)


def test_it_learns_where_cooperation_ends():
    kept, betrayed = [CC] * 8, [*[CC] * 5, CD, DD, DD]
    fifth_round = [after(*[match] * 5, [CC] * 4, horizon=8).terms() for match in (kept, betrayed)]
    first_doubt = 0.3**2 * 0.6**5
    learnt = first_doubt + 1 - 0.6**5
    assert [terms["preemption"][0] for terms in fifth_round] == pytest.approx([-first_doubt, -learnt])


def test_experience_makes_choices_less_random():
    assert [after([DD] * rounds).decisiveness()[0] for rounds in (0, 20, 180)] == pytest.approx([0.4, 0.9, 1.3])
    novice, veteran = (after([DD] * rounds, continuation=0.5) for rounds in (1, 20))
    for model in (novice, veteran):
        total = sum(getattr(model, weight) * term[0] for weight, term in model.terms().items())
        assert logit(model.policy(AveragedNoise())[0, 0]) == pytest.approx(model.decisiveness()[0] * total)


def test_the_end_is_felt_sooner_with_experience():
    fourth_from_last = [after(*[[CC] * 8] * matches, [CC] * 4, horizon=8).terms()["ending"][0] for matches in (0, 8)]
    assert fourth_from_last == pytest.approx([0, -(1 - 3 / 5)])


def test_only_the_same_partner_is_blamed_for_the_last_match():
    assert after([CD] * 5, [], new_partner=False).terms()["goodwill"] < -0.8
    assert after([CD] * 5, []).terms()["goodwill"] == 0


def test_suspicion_lasts_until_the_partner_has_cooperated_in_this_match():
    histories = [[CD, DD]], [[CD, DC, DD]], [[CC], [DD]]
    assert [after(*matches).terms()["suspicion"][0] for matches in histories] == [-1, 0, -1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-50, 50), min_size=4, max_size=4).filter(lambda values: len(set(values)) > 1),
    st.sampled_from([{}, {"horizon": 1}, {"horizon": 3}, {"horizon": 10_000}, {"continuation": 0.9999}]),
    st.lists(st.lists(st.sampled_from(MATCH), max_size=12), min_size=1, max_size=4),
)
def test_terms_are_bounded_and_ignore_the_scale_of_any_payoffs(values, length, matches):
    plain, rescaled = (
        after(*matches, payoffs=",".join(map(str, each)), execution_noise=0.1, **length).terms()
        for each in (values, [1000 * value + 7 for value in values])
    )
    for name, term in plain.items():
        assert abs(term[0]) <= 2
        assert rescaled[name] == pytest.approx(term, abs=1e-6)
