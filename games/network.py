"""Exchange in a network. Burke & Gray's (1997) game, after Molm (1989), is on the square A-B, A-C, B-D, C-D."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, islice, product

import numpy as np

from games.arrays import Floats
from games.errors import InputError, unknown
from games.rules import ELSEWHERE, HARSH, KIND, MAX_ACTS, MAX_SEATS, SEAT_LETTERS, Act, Game, points
from games.shapes import SQUARE, Link, links_of, shape_of

NETWORK = "network"
REWARD, PUNISH = KIND, HARSH
OWN_AMOUNTS = "custom"
POWER_FACTORS = ("reward_power", "punishment_power", "power_direction")
# Molm's eight conditions by name, each with its labels on those three factors.
_POWER_LABELS = {
    f"{reward}.{punishment}.{direction}": (reward, punishment, direction)
    for direction, reward, punishment in product(("op", "sa"), ("RH", "RL"), ("PH", "PL"))
}
CONDITIONS = tuple(_POWER_LABELS)

# A link's reward, then its punishment if it has one.
Amounts = tuple[float, ...]

# For the square's links AB, AC, BA, BD, CA, CD, DB and DC.
_HIGH = (9, 6, 4, 1, 6, 9, 1, 4)
_LOW = (6, 9, 1, 4, 9, 6, 4, 1)
_OPTIONS = ("network", "acts", "may_pass", "act_cost")
_FORM = "Write AB=9/4 for a link on which A can reward B with 9 or punish with 4, and AB=9 for a reward alone"


def molm_amounts(condition: str) -> str:
    """The links of one of the eight power conditions, such as `RH.PH.op`."""
    name = {known.lower(): known for known in CONDITIONS}.get(condition.strip().lower())
    if name is None:
        raise unknown("condition", condition, CONDITIONS)
    reward_power, punishment_power, direction = _POWER_LABELS[name]
    rewards = _HIGH if reward_power == "RH" else _LOW
    punishments = _HIGH if punishment_power == "PH" else _LOW
    if direction == "op":  # Reversing the links swaps A with D and B with C, which turns the power balance round.
        punishments = punishments[::-1]
    amounts = zip(rewards, punishments, strict=True)
    return _links_text(dict(zip(sorted(links_of(SQUARE)), amounts, strict=True)))


def power_factors(conditions: Collection[str]) -> dict[str, dict[str, str]]:
    """By condition, its labels on Molm's factors. Empty unless the conditions cross two or three of them in full."""
    if not set(conditions) <= set(CONDITIONS):
        return {}
    cells = {name: dict(zip(POWER_FACTORS, _POWER_LABELS[name], strict=True)) for name in conditions}
    varied = [factor for factor in POWER_FACTORS if len({cell[factor] for cell in cells.values()}) > 1]
    if len(varied) < 2 or len(cells) < 2 ** len(varied):
        return {}
    return {name: {factor: cell[factor] for factor in varied} for name, cell in cells.items()}


def parts_of_condition(factors: Collection[str]) -> set[str]:
    """Those of a design's factors that only spell out its factor `condition`.

    Without that factor, one named `reward_power` is the researcher's own.
    """
    return set(factors) & set(POWER_FACTORS) if "condition" in factors else set()


def exchange(text: str) -> Game:
    """From links such as `AB=9/4,BA=4`, or one amount for every link. `network=`, `acts=`, `may_pass=` and `act_cost=`
    may follow.
    """
    named, usual, options = _read_parts(text)
    links = _links(named, usual, options.get("network"))
    most_targets = _whole_number("acts", options.get("acts", "1"), 1, MAX_SEATS - 1)
    may_pass = bool(_whole_number("may_pass", options.get("may_pass", "0"), 0, 1))
    act_cost = points(options.get("act_cost", 0))
    if act_cost < 0:
        raise InputError(f"act_cost must be 0 or more; got {act_cost:g}.")

    seats = range(1 + max(map(max, links)))
    neighbours = tuple(tuple(other for other in seats if {(seat, other), (other, seat)} & set(links)) for seat in seats)
    acts = tuple(_acts(seat, neighbours[seat], links, most_targets, may_pass) for seat in seats)
    most_targets = min(most_targets, max(sum(giver == seat for giver, _ in links) for seat in seats))
    changed = {"acts": most_targets if most_targets > 1 else 0, "may_pass": may_pass, "act_cost": act_cost}
    amounts = _links_text(links)
    return Game(
        name=NETWORK,
        text=",".join([amounts, *(f"{name}={value:.15g}" for name, value in changed.items() if value)]),
        neighbours=neighbours,
        acts=acts,
        tables=tuple(_table(seat, neighbours[seat], links) for seat in seats),
        gesture_names=("reward", "punish"),
        has_targets=True,
        act_cost=act_cost,
        condition=next((name for name in CONDITIONS if molm_amounts(name) == amounts), OWN_AMOUNTS),
    )


def _read_parts(text: str) -> tuple[dict[Link, Amounts], Amounts | None, dict[str, str]]:
    """The links that are named, the amounts of all others, and the options."""
    named: dict[Link, Amounts] = {}
    usual = None
    options: dict[str, str] = {}
    for part in text.replace(" ", "").split(","):
        name, equals, value = part.partition("=")
        if not equals:
            if usual:
                raise InputError(f"Cannot read the amounts {text[:200]!r}. {_FORM}; or give one number for all links.")
            usual = _read_amounts(part)
        elif name.lower() in _OPTIONS:
            if options.setdefault(name.lower(), value) != value:
                raise InputError(f"{name} is given twice, as {options[name.lower()]} and as {value}.")
        elif (link := _read_link(name)) in named:
            raise InputError(f"The link {name.upper()} is given twice.")
        else:
            named[link] = _read_amounts(value)
    return named, usual, options


def _read_link(name: str) -> Link:
    if not re.fullmatch("[A-Za-z]{2}", name):
        raise InputError(f"{name!r} is not a link. {_FORM}.")
    giver, receiver = name[0].upper(), name[1].upper()
    if giver == receiver:
        raise InputError(f"The link {name.upper()} leads from a seat to itself.")
    if not {giver, receiver} <= set(SEAT_LETTERS):
        raise InputError(f"The link {name.upper()} leads nowhere: the {MAX_SEATS} seats are A to {SEAT_LETTERS[-1]}.")
    return SEAT_LETTERS.index(giver), SEAT_LETTERS.index(receiver)


def _read_amounts(text: str) -> Amounts:
    amounts = tuple(map(points, text.split("/")))
    if len(amounts) > 2 or min(amounts) < 0:
        raise InputError(f"The amounts {text!r} must be one or two sizes of 0 or more. {_FORM}.")
    return amounts


def _links(named: dict[Link, Amounts], usual: Amounts | None, network: str | None) -> dict[Link, Amounts]:
    links = named
    if network or usual or not named:
        network = network or SQUARE
        shape = links_of(network)
        if outside := set(named) - shape:
            name = _link_name(min(outside))
            raise InputError(f"The link {name} leads nowhere: the network {network} has no such link.")
        if usual:
            links = dict.fromkeys(shape, usual) | named
        elif unnamed := shape - set(named):
            raise InputError(
                f"The link {_link_name(min(unnamed))} of the network {network} has no amounts. Name all its links in "
                "`payoffs`, or give one number for all."
            )
    if not any(map(any, links.values())):
        raise InputError("The amounts are all 0, so no choice would matter.")
    return dict(sorted(links.items()))


def _whole_number(name: str, text: str, low: int, high: int) -> int:
    if text not in map(str, range(low, high + 1)):
        raise InputError(f"{name} must be a whole number from {low} to {high}; got {text!r}.")
    return int(text)


def _acts(
    seat: int, neighbours: tuple[int, ...], links: Mapping[Link, Amounts], most_targets: int, may_pass: bool
) -> tuple[Act, ...]:
    """Acts with fewer targets come first, and passing last. So on the square, 2k rewards neighbour k."""
    choices = {slot: (REWARD, PUNISH)[: len(links.get((seat, other), ()))] for slot, other in enumerate(neighbours)}
    outgoing = [slot for slot, gestures in choices.items() if gestures]
    if not outgoing:
        letter = SEAT_LETTERS[seat]
        raise InputError(f"Seat {letter} has no act: no link starts at it. Seats are lettered from A, with no gap.")

    def all_acts() -> Iterator[Act]:
        for size in range(1, most_targets + 1):
            for slots in combinations(outgoing, size):
                yield from product(*(choices[slot] if slot in slots else (ELSEWHERE,) for slot in choices))
        if may_pass:
            yield (ELSEWHERE,) * len(neighbours)

    acts = tuple(islice(all_acts(), MAX_ACTS + 1))
    if len(acts) > MAX_ACTS:
        raise InputError(
            f"With acts={most_targets}, seat {SEAT_LETTERS[seat]} would have more than {MAX_ACTS} acts to choose from, "
            "which is the limit. Lower `acts`, or give the seat fewer links."
        )
    return acts


def _table(seat: int, neighbours: tuple[int, ...], links: Mapping[Link, Amounts]) -> Floats:
    table = np.zeros((3, 3, len(neighbours)))
    for slot, other in enumerate(neighbours):
        amounts = links.get((other, seat), ())
        if amounts:
            table[:, REWARD, slot] += amounts[0]
        if len(amounts) == 2:
            table[:, PUNISH, slot] -= amounts[1]
    return table


def _links_text(links: Mapping[Link, Amounts]) -> str:
    texts = {link: "/".join(f"{amount:.15g}" for amount in amounts) for link, amounts in links.items()}
    distinct = set(texts.values())
    shape = shape_of(set(links)) if len(distinct) == 1 else None
    if shape and shape != SQUARE:
        return f"{distinct.pop()},network={shape}"
    return ",".join(f"{_link_name(link)}={text}" for link, text in texts.items())


def _link_name(link: Link) -> str:
    return "".join(SEAT_LETTERS[seat] for seat in link)
