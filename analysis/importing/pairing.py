"""Putting the moves of someone else's prisoner's dilemma into groups and seats."""

import re

import numpy as np
import pandas as pd

from analysis.importing.cells import normal
from analysis.importing.checks import check_seats_kept, person_key, starts_of
from analysis.importing.columns import (
    COVARIATE,
    any_within,
    choose,
    codes_of,
    combined,
    constant,
    key,
    labelled,
    other_of_pair,
    recode,
    size_of,
    stacked,
    where_text,
)
from analysis.importing.numbering import count_from_one
from analysis.importing.sheet import Sheet
from games.arrays import Bools, Ints
from games.catalogue import make_game
from games.trace import UNRECORDED

_ALONE = -1
_PERSONAL = ("model", "identity", "layout", "parameters")


def pair_up(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Give moves in playing order a group and a seat, and add a row for each partner known only by their moves."""
    if not {"partner", "group", "partner_action"} & set(roles):
        raise sheet.error("the other player's moves are needed. Map one of the roles partner, group or partner_action.")
    partner_row = _partner_rows(sheet, moves, roles)
    paired = partner_row != _ALONE
    person, match = person_key(moves), moves["match"].to_numpy()
    if "partner" not in roles:
        moves["partner"] = choose(paired, moves["participant"].take(partner_row), constant("", len(moves)))
    unnamed = (moves["partner"] == "").to_numpy()
    if "partner" in roles:
        unnamed = unnamed & (moves["partner_action"] == "").to_numpy()
    if unnamed.any() and not unnamed.all():
        moves["partner"] = _partners_in_missed_rounds(moves, unnamed)
    starts = starts_of(person, match, codes_of(moves["partner"]))
    starts = starts | _rematched_every_round(moves, starts, starts_of(person, match))
    run = np.cumsum(starts) - 1
    partners_run = np.full(run[-1] + 1, _ALONE)
    partners_run[run[paired]] = run[partner_row[paired]]
    met = partners_run[run] != _ALONE
    moves = count_from_one(sheet, moves, starts, np.where(met, np.minimum(run, partners_run[run]), run))
    unanswered = ~met & ("partner_action" not in roles)
    moves = sheet.set_aside(moves.assign(paired=met), unanswered, "moves whose partner's move is missing")
    moves = _seated(sheet, moves, roles)
    if not paired.all() and {"partner", "group"} & set(roles):
        check_seats_kept(sheet, moves)  # A partner with no row here may be playing someone else.
    return moves


def _rematched_every_round(moves: pd.DataFrame, new_partner: Bools, new_match: Bools) -> Bools:
    """Where most rounds bring a new partner, one who comes up twice running did so by chance, and counts as new."""
    if not (new_partner & ~new_match).any():
        return new_match
    changes = pd.Series(new_partner, dtype=float).mask(new_match)
    treatment = key(moves["session"], moves["condition"], moves["match"])
    return (changes.groupby(treatment).transform("mean") > 0.5).to_numpy()


def _partners_in_missed_rounds(moves: pd.DataFrame, unnamed: Bools) -> pd.Categorical:
    """A round in which the other made no choice may not name them. They are who the rounds around it name."""
    places = key(person_key(moves), moves["match"], moves["group"])
    positions = pd.Series(np.arange(len(moves)))
    named_in = positions.mask(unnamed).groupby(places).ffill().groupby(places).bfill().fillna(positions)
    partners = pd.Categorical(moves["partner"]).take(named_in.astype(int))
    busy = _rows_of(moves, partners) != _ALONE
    return choose(busy, moves["partner"], partners)


def _rows_of(moves: pd.DataFrame, names: pd.Categorical) -> Ints:
    """The position of the named person's row in each move's round."""
    when = key(moves["session"], moves["match"], moves["round"])
    people = moves["participant"].cat.categories
    named = people.get_indexer(names.categories)[names.codes]
    rows = pd.Index(when * len(people) + codes_of(moves["participant"])).get_indexer(when * len(people) + named)
    return np.where(named < 0, _ALONE, rows)


def _partner_rows(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> Ints:
    """The position of the partner's row for the same round."""
    positions = np.arange(len(moves))
    partner_row = np.full(len(moves), _ALONE)
    if "partner" in roles:
        partner_row = _rows_of(moves, pd.Categorical(moves["partner"]))
        sheet.refuse(moves, partner_row == positions, "{participant!r} is their own partner.")
        _check_partner_ids(sheet, moves, partner_row != _ALONE)
    elif "group" in roles:
        rounds = key(moves["session"], moves["match"], moves["round"], moves["group"])
        size = size_of(rounds)
        advice = "If it is a matching group or a treatment, map it to cluster or condition, and give --map group="
        sheet.refuse(moves, size > 2, "group {group!r} has {size} players in round {round}, not 2.", advice, size=size)
        partner_row = other_of_pair(rounds)
    paired, other = partner_row != _ALONE, moves[["row", "participant", "partner", "action"]].take(partner_row)
    sheet.refuse(
        moves,
        paired & (partner_row[partner_row] != positions),
        "the partner of {participant!r} is {partner!r}, whose row {other} names {named!r}.",
        other=other["row"],
        named=other["partner"],
    )
    disagree = np.zeros(len(moves), dtype=bool)
    for said, played in (("C", "D"), ("D", "C")):
        disagree |= (moves["partner_action"] == said).to_numpy() & (other["action"] == played).to_numpy()
    sheet.refuse(
        moves,
        paired & disagree,
        "the partner's move is {partner_action}, but the partner's own row {other} says {played}.",
        other=other["row"],
        played=other["action"],
    )
    return partner_row


def _check_partner_ids(sheet: Sheet, moves: pd.DataFrame, paired: Bools) -> None:
    """Ids that fail to match would make people who met count as independent."""
    named = (moves["partner"] != "").to_numpy()
    if not (named & ~paired).any():
        return
    advice = "Spell the two columns alike. If the partners really have no rows, leave the column out: --map partner="
    is_participant = moves["partner"].isin(moves["participant"].unique()).to_numpy()
    partners = moves["partner"][named].unique().tolist()
    # One name for all, such as "computer", is no id.
    if len(partners) > 1 and not is_participant.any():
        example = moves[named].iloc[0]
        raise sheet.error(
            f"no partner id is a participant's id: row {example['row']} has the partner {example['partner']!r}, but "
            f"participants have ids like {example['participant']!r}. {advice}"
        )
    if len(partners) > 1 and not paired.any():
        raise sheet.error(
            "nobody's partner has a row in the same session, match and round. Check those roles. If the partners "
            "really have no rows, leave the column out: --map partner="
        )
    people = {_plain_id(name): name for name in moves["participant"].unique()}
    alike = recode(moves["partner"], lambda name: people.get(_plain_id(name), ""))
    fault = "the partner {partner!r} is no participant, but {alike!r} is."
    sheet.refuse(moves, named & ~is_participant & (alike != ""), fault, advice, alike=alike)
    if is_participant.any():
        sheet.count(moves, named & ~is_participant, "moves whose partner's id is no participant's")


def _plain_id(name: str) -> tuple[str, ...]:
    """An id without its case, punctuation and leading zeros."""
    parts = re.findall(r"\d+|[^\W\d_]+", normal(name).removesuffix(".0"))
    return tuple(part.lstrip("0") for part in parts) or (name,)


def _seated(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    paired = moves.pop("paired").to_numpy()
    if not paired.all():
        _name_absent_partners(sheet, moves, ~paired, roles)
    both = stacked([moves[["participant"]], moves[["partner"]].set_axis(["participant"], axis=1)])
    own, other = codes_of(both["participant"]).reshape(2, -1)
    groups = key(moves["session"], np.minimum(own, other), np.maximum(own, other))
    moves["group"] = labelled(groups, [f"g{number + 1}" for number in range(groups.max() + 1)])
    moves["seat"] = _seats(sheet, moves, in_second=paired & (own > other))
    moves["target"] = moves["intended_target"] = constant("", len(moves))
    absent = moves[~paired]
    if absent.empty:
        return moves
    covariates = [name for name in absent if name.startswith(COVARIATE)]
    absent = absent.assign(
        **{name: constant("", len(absent)) if absent[name].dtype == "category" else np.nan for name in covariates},
        **dict.fromkeys(_PERSONAL, constant("", len(absent))),
        **dict.fromkeys(("controller", "occupant"), constant(UNRECORDED, len(absent))),
        participant=absent["partner"],
        action=absent["partner_action"],
        intended=absent["partner_action"],
        seat=recode(absent["seat"], lambda seat: "B" if seat == "A" else "A"),
        payoff=np.nan,
        response_ms=np.nan,
    )
    return stacked([moves, absent])


def _seats(sheet: Sheet, moves: pd.DataFrame, in_second: Bools) -> pd.Categorical:
    """Where both have the same matrix it does not matter who sits where, and a column `seat` may mean a desk."""

    def is_asymmetric(payoffs: str) -> bool:
        game = make_game(moves["game"].iloc[0], payoffs)
        return not np.array_equal(game.matrix(0), game.matrix(1))

    asymmetric = where_text(moves["payoffs"], is_asymmetric)
    advice = "The two seats have different payoffs, so map the role seat: A or 1 for the first, B or 2 for the second."
    sheet.refuse(moves, asymmetric & ~moves["seat"].isin(["A", "B"]), "the seat is {seat!r}.", advice)
    return choose(asymmetric, moves["seat"], labelled(in_second.astype(int), ["A", "B"]))


def _name_absent_partners(sheet: Sheet, moves: pd.DataFrame, alone: Bools, roles: dict[str, str]) -> None:
    # A name such as "computer", which faces several people at once, is not one player.
    crowded = size_of(key(moves["session"], moves["match"], moves["round"], moves["partner"])) > 1
    unknown = alone & (
        (moves["partner"] == "").to_numpy() | any_within(key(moves["session"], moves["partner"]), crowded)
    )
    sheet.note(
        f"in {alone.sum():,} rounds the partner has no row, so their move is from partner_action and not scored."
    )
    if not unknown.any():
        return
    made_up = combined("partner of {} in match {}", moves["participant"], moves["match"])
    moves["partner"] = choose(unknown, made_up, moves["partner"])
    if "cluster" in roles:
        sheet.note("who met whom is not recorded, so people in different clusters are assumed not to have met.")
    elif "session" in roles:
        sheet.note("who met whom is not recorded, so each such session counts as one cluster.")
        moves["cluster"] = choose(any_within(key(moves["session"]), unknown), moves["session"], moves["cluster"])
    else:
        sheet.note(
            "who met whom is not recorded and there is no session, so each person counts as independent. "
            "If they played each other, standard errors are too small: map the role session or cluster."
        )
