"""Exchange data that name people and not seats, often with a row for each person, round and other person."""

import re

import numpy as np
import pandas as pd

from analysis.importing.clusters import components
from analysis.importing.columns import any_within, choose, codes_of, constant, first_rows, key, labelled, size_of
from analysis.importing.options import ImportOptions
from analysis.importing.sheet import Sheet
from games.arrays import Ints
from games.catalogue import make_game
from games.rules import JOINER, MAX_SEATS, PASS, SEAT_LETTERS
from games.trace import COLUMNS, factors_in

_PARTS = (("action", "target"), ("intended", "intended_target"))
# The same in all of a person's rows of one round.
_OF_THE_PERSON = ("group", "seat", "level", "condition", "identity", "payoffs", "practice")


def as_acts(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], options: ImportOptions) -> pd.DataFrame:
    """One row for each person's whole act in a round, with a group, a seat, and seats as targets."""
    if "target" not in roles:
        raise sheet.error("moves of reward and punish also need the role target.")
    named = moves["target"][moves["target"] != ""].unique()
    names_people = "seat" not in roles or not all(re.fullmatch(r"[A-Pa-p](\+[A-Pa-p])*", name) for name in named)
    if not names_people and "group" not in roles:
        raise sheet.error("targets that are seats also need the role group.")
    if names_people:
        moves = _seated(sheet, moves, roles, options)
    acts = key(moves["session"], moves["participant"], moves["match"], moves["round"])
    lists_everyone = _lists_everyone(moves)
    if acts.max() + 1 == len(moves) and not lists_everyone:
        return moves
    return _joined(sheet, moves, acts, lists_everyone)


def _lists_everyone(moves: pd.DataFrame) -> bool:
    """Whether neighbours who were not addressed have rows too."""
    return bool(((moves["action"] == PASS) & (moves["target"] != "")).any())


def _seated(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], options: ImportOptions) -> pd.DataFrame:
    """Find each row's group and seat, and the seat of the person whom it targets."""
    player = key(moves["session"], moves["match"], moves["participant"])
    players = moves[["row", "session", "match", "participant", "group", "seat"]].take(first_rows(player))
    players = players.reset_index(drop=True)
    targets = {column: _targeted(sheet, moves, players, player, column) for _, column in _PARTS}
    linked = targets["target"] >= 0
    if "group" in roles:
        group = key(players["session"], players["match"], players["group"])
        outside = linked & (group[player] != group[targets["target"]])
        sheet.refuse(moves, outside, "the target {target!r} is not in the group of {participant!r}.")
    else:
        group = components(len(players), player[linked], targets["target"][linked])
        moves["group"] = labelled(group[player], [f"g{number + 1}" for number in range(group.max() + 1)])
    # A slip in one id would otherwise add a seat to the network.
    rounds = moves["round"].groupby(player).nunique().to_numpy()
    stray = (2 * rounds < pd.Series(rounds).groupby(group).transform("max")).to_numpy()
    stray = stray & ~np.isin(np.arange(len(players)), targets["target"])
    sheet.refuse(players, stray, "{participant!r} is nobody's target and is absent from most rounds.", "Check that id.")
    fault = f"{{participant!r}} is in a group of {{size}}, and the limit is {MAX_SEATS}."
    sheet.refuse(players, size_of(group) > MAX_SEATS, fault, size=size_of(group))

    if "seat" in roles:
        seats = pd.Categorical(players["seat"])
    else:
        seats = labelled(pd.Series(group).groupby(group).cumcount().to_numpy(), SEAT_LETTERS)
        moves["seat"] = seats.take(player)
        sheet.note("seats were lettered in the order of people's ids.")
    for column, target in targets.items():
        moves[column] = choose(target >= 0, seats.take(target), constant("", len(moves)))
    moves["payoffs"] = _with_links(sheet, moves, roles, options)
    return moves


def _targeted(sheet: Sheet, moves: pd.DataFrame, players: pd.DataFrame, player: Ints, column: str) -> Ints:
    """The place in `players` of each row's target, and -1 where there is none."""
    known = pd.MultiIndex.from_frame(players[["session", "match", "participant"]])
    target = known.get_indexer(pd.MultiIndex.from_frame(moves[["session", "match", column]]))
    advice = "Targets are participants' ids, one a row. If they are seats' letters, map the roles seat and group."
    nobody = (target < 0) & (moves[column] != "").to_numpy()
    sheet.refuse(moves, nobody, f"the target {{{column}!r}} has no row in this session and match.", advice)
    sheet.refuse(moves, target == player, "{participant!r} is their own target.")
    return target


def _with_links(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], options: ImportOptions) -> pd.Categorical:
    """Where `payoffs` are one amount for all links, the links are the pairs that the rows list."""
    groups = key(moves["session"], moves["match"], moves["group"])
    texts = moves["payoffs"].take(first_rows(groups)).tolist()
    lists_everyone = _lists_everyone(moves)
    listed = moves.loc[moves["target"] != "", ["seat", "target"]].assign(group=groups[moves["target"] != ""])
    links = listed.drop_duplicates().astype({"seat": "str", "target": "str"})
    links = (links["seat"] + links["target"]).groupby(links["group"]).agg(list)
    for group, text in enumerate(texts):
        if lists_everyone and text and "=" not in text and "network" not in options.shape:
            texts[group] = ",".join(f"{link}={text}" for link in links.get(group, []))
        elif lists_everyone and not text and "seat" not in roles:
            raise sheet.error("the network's amounts are needed. Give --payoffs, such as --payoffs 1.")
        elif "seat" not in roles and not _seats_are_alike(moves["game"].iloc[0], text, options):
            raise sheet.error(
                "the data do not say who sits where. Map the role seat; or, if every link has a row in each round or "
                "all are linked (--network complete:N), give one amount for all links, such as --payoffs 1."
            )
    return labelled(groups, texts)


def _seats_are_alike(name: str, payoffs: str, options: ImportOptions) -> bool:
    game = make_game(name, payoffs, **options.shape)
    seats = range(len(game.seats))
    if any(len(others) < len(seats) - 1 for others in game.neighbours):
        return False
    return len({game.amounts(seat, other) for seat in seats for other in game.neighbours[seat]}) == 1


def _joined(sheet: Sheet, moves: pd.DataFrame, acts: Ints, lists_everyone: bool) -> pd.DataFrame:
    """The rows of each act as one. An act of which a part is missing is a missed choice."""
    pairs = key(acts, moves["target"])
    order = first_rows(pairs)
    fault = "{participant!r} already has this target in match {match}, round {round}, in row {earlier}."
    sheet.refuse(moves, order[pairs] != np.arange(len(moves)), fault, earlier=moves["row"].to_numpy()[order[pairs]])
    moves, acts = moves.take(order).reset_index(drop=True), acts[order]
    first = first_rows(acts)

    def varies(name: str) -> np.ndarray:
        values = pd.factorize(moves[name])[0]
        return values != values[first][acts]

    for name in (*_OF_THE_PERSON, *factors_in(moves)):
        sheet.refuse(moves, varies(name), f"the {name} differs between the rows of {{participant!r}} in one round.")
    # What was noted about a pair is no fact about the person.
    about_pairs = [name for name in moves if name != "row" and name not in COLUMNS and varies(name).any()]
    joined = moves.take(first).reset_index(drop=True)
    for name in about_pairs:
        joined[name] = constant("", len(joined)) if joined[name].dtype == "category" else np.nan
    if varies("payoff").any():
        sheet.note("the payoff differs between a person's rows of one round, so it was not used.")
        joined["payoff"] = np.nan

    incomplete = any_within(acts, moves["intended"] == "")
    if lists_everyone:
        player = key(moves["session"], moves["match"], moves["participant"])
        neighbours = np.bincount(player[first_rows(key(player, moves["target"]))])
        incomplete |= size_of(acts) < neighbours[player]
    for action, target in _PARTS:
        unknown = (incomplete | any_within(acts, moves[action] == ""))[first]
        words, targets = _described(acts, moves[action], moves[target])
        joined[action] = choose(unknown, constant("", len(joined)), words)
        joined[target] = choose(unknown, constant("", len(joined)), targets)
    return joined


def _described(acts: Ints, action: pd.Series, target: pd.Series) -> tuple[pd.Categorical, pd.Categorical]:
    """Each act's `action` and `target`, from rows that are in the order of acts."""
    made = np.flatnonzero(~action.isin([PASS, ""]))
    place = pd.Series(acts[made]).groupby(acts[made]).cumcount().to_numpy()
    described = []
    for column, nothing in ((action, PASS), (target, "")):
        parts = np.full((acts.max() + 1, place.max(initial=0) + 1), -1)
        parts[acts[made], place] = codes_of(column)[made]
        kinds = key(*parts.T)
        names = column.cat.categories
        texts = [JOINER.join(names[codes[codes >= 0]]) or nothing for codes in parts[first_rows(kinds)]]
        described.append(labelled(kinds, texts))
    return described[0], described[1]
