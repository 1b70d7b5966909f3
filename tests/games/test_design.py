from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from games.design import Design
from games.draws import seat_keys
from games.errors import InputError
from games.factors import counterbalanced
from games.pay import paid_matches
from games.schedule import Schedule, never_meet_twice

PAYOFFS = {"R32": "50,32,25,12", "R48": "50,48,25,12"}


def schedule(game="ipd", pools=1, **settings):
    return Schedule(Design.read(game, settings).arms[0], 7, np.arange(pools), np.arange(pools))


def test_factors_are_crossed_and_labelled():
    design = Design.read(
        "ipd", {"level": "minimal,descriptive", "vary": {"payoffs": PAYOFFS, "continuation": [0.5, 0.75]}}
    )
    assert len(design.arms) == 8
    last = design.arms[-1]
    assert last.factors == {"level": "descriptive", "payoffs": "R48", "continuation": "0.75"}
    assert (last.condition, last.game.text, last.blocks[0].continuation) == (
        "R48; continuation=0.75",
        "T=50,R=48,P=25,S=12",
        0.75,
    )


def test_matching_is_a_factor_at_the_cultural_level_alone():
    arms = Design.read("network", {"level": "descriptive,cultural", "matching": "random,in_group"}).arms
    assert [(str(arm.level), arm.condition) for arm in arms] == [
        ("descriptive", "RH.PH.op"),
        ("cultural", "RH.PH.op.random"),
        ("cultural", "RH.PH.op.in_group"),
    ]


@pytest.mark.parametrize("name", ["matching", "level"])
@pytest.mark.parametrize("kind", ["vary", "vary_within"])
def test_a_factor_that_only_borrows_the_name_of_the_matching_or_the_level_is_refused(name, kind):
    """Its arms would be merged into one, or fitted as one."""
    factor = {"short": {"rounds": 5}, "long": {"rounds": 9}}
    with pytest.raises(InputError, match=f"The factor {name} .* another name"):
        Design.read("ipd", {kind: {name: factor}, "matches": 2})


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"vary": {"rematching": ["fixed", "random"]}, "matches": 5}, {"pool": 2}),
        ({"vary": {"rematching": ["fixed", "random"]}, "pool": 2}, {"matches": 5}),
        ({"vary": {"rounds": [4, 8]}, "continuation": 0.5}, {"continuation": None}),
        ({"vary_within": {"length": ["hidden", "random"]}, "continuation": 0.5, "matches": 2}, {"continuation": None}),
    ],
)
def test_a_factor_that_would_change_nothing_is_refused(settings, remedy):
    with pytest.raises(InputError, match="would change nothing"):
        Design.read("ipd", settings)
    assert Design.read("ipd", settings | remedy).arms


def test_numpy_s_numbers_and_ranges_are_settings_like_python_s():
    given = {"matches": np.int64(2), "vary": {"rounds": range(3, 5), "execution_noise": np.array([0, 0.5])}}
    usual = {"matches": 2, "vary": {"rounds": [3, 4], "execution_noise": [0.0, 0.5]}}
    assert Design.read("ipd", given).model_dump_json() == Design.read("ipd", usual).model_dump_json()


def test_molms_conditions_are_three_factors_only_where_they_are_crossed():
    def factors(condition):
        return list(Design.read("network", {"condition": condition}).arms[0].factors)

    assert factors("all") == ["condition", "reward_power", "punishment_power", "power_direction"]
    assert factors("RH.PH.op,RL.PL.sa") == ["condition"]


def test_all_arms_mention_programs_if_one_can_seat_a_program():
    partner = {"person": {"seats": "human"}, "program": {"seats": "human,random"}}
    design = Design.read("ipd", {"lobby": "leave", "dropout": "end", "vary": {"partner": partner}})
    assert [arm.occupants for arm in design.arms] == [("human", "human"), ("human", "random")]
    assert all(arm.design.bots_possible for arm in design.arms)


def test_an_overruled_setting_stops_being_a_factor():
    design = Design.read("ipd", {"vary": {"payoffs": PAYOFFS, "continuation": [0.5, 0.75]}})
    assert [arm.condition for arm in design.with_settings({"continuation": 0.9}).arms] == ["R32", "R48"]
    assert Design.read("ipd", {"continuation": 0.5}).with_settings({"rounds": 10}).arms[0].blocks[0].continuation == 0.9


def test_the_admin_forms_defaults_are_the_designs():
    assert Design.read("ipd", Design.defaults()) == Design.read("ipd", {})


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("ipd", {"continuation": 1}, "continuation=1"),
        ("ipd", {"continuation": 0.99999}, "at most 10,000 rounds"),
        ("ipd", {"continuation": 0.5, "length": "fixed"}, "continuation and length clash"),
        ("ipd", {"lengths": [3, 4], "matches": 3}, "has 3 matches, but it lists 2"),
        ("ipd", {"lengths": [3, 0]}, "Setting lengths"),
        ("ipd", {"lengths": [3], "vary": {"continuation": [0.5, 0.7]}}, "clashes with `lengths`"),
        ("ipd", {"paid_matches": 3, "matches": 2}, "paid_matches"),
        ("ipd", {"execution_noise": 1.5}, "execution_noise"),
        ("ipd", {"vary": {"continuaton": [0.5, 0.7]}}, "Did you mean 'continuation'"),
        ("ipd", {"vary": {"continuation": 0.5}}, "needs a list"),
        ("ipd", {"vary": {"continuation": [0.5, 0.5]}}, "label of its own"),
        ("ipd", {"vary": {"continuation": [0.5, 2]}}, "In the arm continuation=2"),
        ("ipd", {"vary": {"seed": [1, 2]}}, "'seed'"),
        ("ipd", {"vary": {"rounds": [4, 8], "size": {"a": {"rounds": 2}}}}, "rounds and size clash: both set `rounds`"),
        ("ipd", {"vary": {"rounds": [4, 8]}, "vary_within": {"rounds": [1, 2]}}, "in both"),
        ("ipd", {"level": "all", "vary": {"level": ["minimal"]}}, "several values already"),
        ("ipd", {"vary": {"rounds": list(range(1, 50)), "misses": list(range(1, 50))}}, "limit is 1,000"),
        ("ipd", {"vary_within": {"rounds": [4, 8]}, "matches": 3}, "do not divide into the 2 blocks"),
        ("ipd", {"vary_within": {"level": ["minimal", "descriptive"]}, "matches": 2}, "vary_within.*'level'"),
        ("ipd", {"network": "ring:5"}, "`network` is not a setting"),
        ("network", {"vary_within": {"payoffs": ["1", "1/1"]}, "matches": 2}, "not the links or acts"),
        ("network", {"condition": "all", "vary": {"payoffs": ["1", "2"]}}, "not the amounts of"),
        ("network", {"network": "ring:5", "payoffs": 1, "level": "cultural", "matching": "out_group"}, "matching"),
        ("network", {"network": "ring:5", "payoffs": 1, "seats": "human,random"}, "or 5; got 2"),
    ],
)
def test_a_bad_design_is_refused_by_name(game, settings, cause):
    with pytest.raises(InputError, match=cause):
        Design.read(game, settings)


def test_random_lengths_are_geometric_and_independent_between_pools_and_matches():
    lengths = schedule(pools=20_000, continuation=0.75, matches=2).lengths
    shares = np.bincount(lengths.ravel())[1:9] / lengths.size
    np.testing.assert_allclose(shares, stats.geom(0.25).pmf(range(1, 9)), atol=0.006)
    assert abs(np.corrcoef(lengths)[0, 1]) < 0.02
    assert (schedule(pools=9, continuation=0, matches=3).lengths == 1).all()


def test_shared_lengths_follow_the_practice_and_players_are_told_only_the_chance():
    planned = schedule(pools=3, continuation=0.875, lengths=[8, 3, 5], practice=1, practice_rounds=2)
    assert planned.lengths.T.tolist() == [[2, 8, 3, 5]] * 3
    told = [(terms.practice, terms.continuation, terms.horizon) for terms in map(planned.terms, range(2))]
    assert told == [(True, None, 2), (False, 0.875, None)]


@pytest.mark.parametrize("size", range(2, 7))
def test_orders_of_blocks_balance_places_and_neighbours(size):
    orders = counterbalanced(size)
    places = Counter(place for order in orders for place in enumerate(order))
    follows = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(follows)) == (size * size, size * (size - 1))
    assert len(set(places.values())) == len(set(follows.values())) == 1


def test_pools_take_the_blocks_in_alternating_order():
    lengths = schedule(pools=2, matches=4, practice=1, vary_within={"rounds": [3, 7]}).lengths
    assert lengths.T.tolist() == [[3, 3, 3, 7, 7], [7, 7, 7, 3, 3]]


@pytest.mark.parametrize("network", ["square", "line:3", "ring:5", "star:4", "complete:4"])
@pytest.mark.parametrize("pool", [2, 3, 4, 5, 6])
def test_the_promise_of_new_partners_is_made_exactly_when_it_is_kept(network, pool):
    planned = schedule("network", network=network, payoffs=1, matches=3, rounds=1, pool=pool)
    links = [(seat, other) for seat, others in enumerate(planned.arm.game.neighbours) for other in others]
    met = Counter(
        (seat, other, *pair)
        for homes in planned.homes[:, :, 0]
        for seat, other in links
        for pair in homes[[seat, other]].T
    )
    assert never_meet_twice(planned.arm) == (max(met.values()) == 1)
    assert never_meet_twice(planned.arm) or pool != 5


def test_random_rematching_seats_everyone_once_and_draws_each_partner_equally_often():
    homes = schedule(pools=3000, matches=3, rounds=1, pool=4, rematching="random").homes
    assert (np.sort(homes, axis=-1) == np.arange(4)).all()
    np.testing.assert_allclose(np.bincount(homes[1:, 1, :, 0].ravel()) / 6000, 0.25, atol=0.02)
    assert (homes[1, 1] == homes[2, 1]).mean() == pytest.approx(0.25, abs=0.02)


def test_each_real_match_is_drawn_for_pay_equally_often_and_practice_never():
    arm = Design.read("ipd", {"matches": 5, "rounds": 1, "practice": 2, "paid_matches": 2}).arms[0]
    paid = paid_matches(arm, seat_keys(1, np.arange(10_000), 0))
    assert (paid.sum(axis=0) == 2).all()
    np.testing.assert_allclose(paid.mean(axis=1), [0, 0, *[0.4] * 5], atol=0.02)
