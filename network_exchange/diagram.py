"""A network as one seat sees it, with that seat at the bottom. Points in a drawing are complex numbers, x + yj."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from markupsafe import Markup

from exchangelab.live.screen import html, join, number_text, points_html
from exchangelab.live.words import Words
from games.network import PUNISH, REWARD
from games.rules import ELSEWHERE, Game

# The small drawing has an arrow for each link. It has room for the viewer, two neighbours and one more seat.
_VIEWER, _LEFT, _RIGHT, _FAR = 220 + 290j, 34 + 160j, 406 + 160j, 220 + 30j
_RADIUS, _LANE, _LABEL_OFFSET = 26, 7, 42
_LETTERS_IN_A_CIRCLE, _LETTER_WIDTH = 4, 11
# The large one has the seats round an ellipse, and the amounts in words below it.
_CENTRE, _HALF_WIDTH, _HALF_HEIGHT, _SMALL_RADIUS = 200 + 140j, 172, 116, 21
# Where a name is too long for a circle, the names stand beside a narrower one.
_NARROW_HALF_WIDTH, _NARROW_HALF_HEIGHT, _DOT_RADIUS = 80, 108, 8


def names_for(words: Words, count: int) -> list[str]:
    few = words.items("names")
    return (few if count <= len(few) else words.items("many_names"))[:count]


def part_name(giver: int, receiver: int, gesture: int) -> str:
    return f"{giver}.{receiver}.{gesture}"


class Diagram:
    """`slots` are the viewer's neighbours in screen order. Here the viewer is number 0, and the neighbours follow."""

    def __init__(self, game: Game, seat: int, slots: Sequence[int], words: Words) -> None:
        self._game, self._words = game, words
        near = [seat, *(game.neighbours[seat][slot] for slot in slots)]
        walked = list(_walk(game, near))
        seats = near + [other for other in walked if other not in near]
        self._round_the_ellipse = [seats.index(other) for other in walked]
        self._names = [words.text("you"), *names_for(words, len(seats) - 1)]
        self.neighbours, self.distant = self._names[1 : len(near)], self._names[len(near) :]
        # By giver and receiver: the points that each possible gesture brings the receiver.
        self._links: dict[tuple[int, int], dict[int, float]] = {}
        for (giver, source), (receiver, target) in permutations(enumerate(seats), 2):
            if target in game.neighbours[source] and (gestures := game.possible(source, target) - {ELSEWHERE}):
                give, take = game.amounts(source, target)
                self._links[giver, receiver] = {each: give if each == REWARD else -take for each in sorted(gestures)}

    @property
    def is_uniform(self) -> bool:
        """Whether every link runs both ways, and all have the same amounts."""
        first = next(iter(self._links.values()))
        return all(
            points == first and (receiver, giver) in self._links for (giver, receiver), points in self._links.items()
        )

    @property
    def has_arrows(self) -> bool:
        return len(self.neighbours) <= 2 and len(self.distant) <= 1

    def with_amounts(self) -> Markup:
        shown = self._arrows(with_amounts=True) if self.has_arrows else self._ellipse() + self._amounts_in_words()
        if self._game.act_cost:
            shown += self._words.prose("instructions_cost", cost=number_text(self._game.act_cost))
        return html('<div class="figure">{}</div>', shown)

    def without_amounts(self) -> Markup:
        return html(
            '<div class="figure">{}</div>', self._arrows(with_amounts=False) if self.has_arrows else self._ellipse()
        )

    def without_names(self) -> Markup:
        return html('<div class="figure">{}</div>', self._ellipse(named=False))

    def _arrows(self, with_amounts: bool) -> Markup:
        sides = [_LEFT, _RIGHT][: len(self.neighbours)]
        places = [_VIEWER, *sides, _FAR][: len(self._names)]
        arrows = (
            _arrow(places[giver], places[receiver], (giver, receiver), points if with_amounts else {})
            for (giver, receiver), points in self._links.items()
        )
        top = 0 if self.distant else 96
        return html(
            '<svg class="drawing" viewBox="0 {top} {width} {height}" role="img" aria-label="{spoken}">{parts}</svg>',
            top=top,
            width=440 if _RIGHT in places or len(self._names[0]) > _LETTERS_IN_A_CIRCLE else 300,
            height=320 - top,
            spoken=" ".join(map(self._link_in_words, self._links)) if with_amounts else self._pairs_in_words(),
            parts=join(arrows) + join(map(_node, places, self._names)),
        )

    def _link_in_words(self, link: tuple[int, int]) -> str:
        giver, receiver = (self._names[number] for number in link)
        amounts = self._links[link]
        give, take = (number_text(abs(amounts.get(gesture, 0))) for gesture in (REWARD, PUNISH))
        key = "link" if PUNISH in amounts else "link_gift"
        return self._words.text(key, giver=giver, receiver=receiver, give=give, take=take)

    def _pairs(self) -> list[tuple[int, int]]:
        """The viewer's own come last, so that they are drawn on top."""
        return sorted({(min(link), max(link)) for link in self._links}, reverse=True)

    def _pairs_in_words(self) -> str:
        return ", ".join(f"{self._names[one]} – {self._names[another]}" for one, another in reversed(self._pairs()))

    def _ellipse(self, named: bool = True) -> Markup:
        long_names = named and max(map(len, self._names)) > _LETTERS_IN_A_CIRCLE
        place_at, node = (_on_the_narrow_ellipse, _dot) if long_names else (_on_the_ellipse, _small_node)
        places = {number: place_at(turn / len(self._names)) for turn, number in enumerate(self._round_the_ellipse)}
        lines = (
            html(
                '<path class="{}" d="M{} {}"/>', "near" if named and not one else "", *_xy(places[one], places[another])
            )
            for one, another in self._pairs()
        )
        nodes = (
            node(place, self._names[number] if named else "", named and not number) for number, place in places.items()
        )
        return html(
            '<svg class="drawing" viewBox="0 0 400 280" role="img" aria-label="{}">{}{}</svg>',
            self._pairs_in_words() if named else self._words.text("picture_places"),
            join(lines),
            join(nodes),
        )

    def _amounts_in_words(self) -> Markup:
        if self.is_uniform:
            points = next(iter(self._links.values()))
            key = "every_link" if PUNISH in points else "every_link_gift"
            return self._words.prose(key, give=number_text(points[REWARD]), take=number_text(-points.get(PUNISH, 0)))
        # For each giver, the receivers who share the same amounts.
        alike: dict[int, dict[Markup, list[str]]] = defaultdict(lambda: defaultdict(list))
        for (giver, receiver), points in self._links.items():
            alike[giver][join(map(points_html, points.values()), " ")].append(self._names[receiver])
        rows = (
            html(
                '<tr><th scope="row">{}</th><td><span class="list">{}</span></td></tr>',
                self._words.text("links_from", giver=self._names[giver]),
                join(html("<span>{} {}</span>", ", ".join(names), amounts) for amounts, names in receivers.items()),
            )
            for giver, receivers in alike.items()
        )
        return html('<table class="amounts">{}</table>', join(rows))


def _walk(game: Game, near: Sequence[int]) -> Iterator[int]:
    """Every seat, depth first from the viewer, so that a ring or a line is drawn with no crossing."""
    seen: set[int] = set()
    stack = [*reversed(range(len(game.seats))), near[0]]
    while stack:
        seat = stack.pop()
        if seat not in seen:
            seen.add(seat)
            yield seat
            stack += sorted(
                game.neighbours[seat], key=lambda other: near.index(other) if other in near else 0, reverse=True
            )


def _xy(*points: complex) -> list[str]:
    return [f"{point.real:.1f},{point.imag:.1f}" for point in points]


def _circle(place: complex, radius: int, own: bool, text: Markup) -> Markup:
    node = '<g class="{}"><circle cx="{:.1f}" cy="{:.1f}" r="{}"/>{}</g>'
    return html(node, "own" if own else "", place.real, place.imag, radius, text)


def _text(at: complex, name: str, attributes: str = "") -> Markup:
    return html('<text x="{:.1f}" y="{:.1f}"{}>{}</text>', at.real, at.imag, attributes, name)


def _squeezed(width: float) -> Markup:
    return html(' textLength="{}" lengthAdjust="spacingAndGlyphs"', width)


def _node(place: complex, name: str) -> Markup:
    """A long name goes where there is room outside its circle, squeezed if need be."""
    if len(name) <= _LETTERS_IN_A_CIRCLE:
        return _circle(place, _RADIUS, place == _VIEWER, _text(place, name))
    outwards = (place - _VIEWER).real
    width = min(_LETTER_WIDTH * len(name), 84 if outwards else 180)
    offset = -math.copysign(10, outwards) - 50j if outwards else _RADIUS + 10 + width / 2
    return _circle(
        place, _RADIUS, place == _VIEWER, _text(place + offset, name, Markup(' class="beside"') + _squeezed(width))
    )


def _on_the_ellipse(turn: float) -> complex:
    """`turn` runs from 0 to 1, clockwise from the bottom."""
    angle = 2 * math.pi * turn
    return _CENTRE + complex(-_HALF_WIDTH * math.sin(angle), _HALF_HEIGHT * math.cos(angle))


def _on_the_narrow_ellipse(turn: float) -> complex:
    """In equal steps of height, so that each seat has a line of its own for its name."""
    down = abs(4 * turn - 2) - 1
    across = math.copysign(math.sqrt(1 - down**2), turn - 0.5)
    return _CENTRE + complex(_NARROW_HALF_WIDTH * across, _NARROW_HALF_HEIGHT * down)


def _small_node(place: complex, name: str, own: bool) -> Markup:
    squeeze = _squeezed(2 * _SMALL_RADIUS - 6) if len(name) * _LETTER_WIDTH > 2 * _SMALL_RADIUS else ""
    return _circle(place, _SMALL_RADIUS, own, _text(place, name, squeeze))


def _dot(place: complex, name: str, own: bool) -> Markup:
    """With its name outside the narrow ellipse, squeezed if need be."""
    outwards = place - _CENTRE
    if round(outwards.real):
        room = _CENTRE.real - abs(outwards.real) - _DOT_RADIUS - 6
        width = min(_LETTER_WIDTH * len(name), room)
        offset = complex(math.copysign(_DOT_RADIUS + 4 + width / 2, outwards.real))
    else:
        width = min(_LETTER_WIDTH * len(name), 2 * _HALF_WIDTH)
        offset = 1j * math.copysign(_DOT_RADIUS + 12, outwards.imag)
    return _circle(place, _DOT_RADIUS, own, _text(place + offset, name, Markup(' class="beside"') + _squeezed(width)))


def _arrow(start: complex, end: complex, link: tuple[int, int], points: dict[int, float]) -> Markup:
    """One lane of a link, with its amounts beside it. Either amount can light up, and the arrow with it."""
    along = (end - start) / abs(end - start)
    aside = along * 1j
    tail, tip = start + along * (_RADIUS + 5) + aside * _LANE, end - along * (_RADIUS + 5) + aside * _LANE
    barb = tip - 15 * along * cmath.rect(1, -math.pi / 6)
    path = html('<path d="M{} {} {}"/>', *_xy(tail, tip, barb))
    texts = {gesture: number_text(amount, signed=True) for gesture, amount in points.items()}
    natural_width = 10 + _LETTER_WIDTH * max(map(len, texts.values()), default=0)
    width = min(natural_width, 88 // max(1, len(texts)))
    middle = (start + end) / 2 + aside * _LABEL_OFFSET
    amounts = []
    for column, (gesture, text) in enumerate(texts.items()):
        centre = middle + (column + 0.5 - len(texts) / 2) * width
        amounts.append(
            html(
                '<g class="{tone}" data-part="{part}">{path}'
                '<rect x="{left:.1f}" y="{top:.1f}" width="{width}" height="26" rx="6"/>{text}</g>',
                tone="up" if gesture == REWARD else "down",
                part=part_name(*link, gesture),
                path=path,
                left=centre.real - width / 2,
                top=centre.imag - 13,
                width=width,
                text=_text(centre, text, _squeezed(width - 4) if width < natural_width else ""),
            )
        )
    return path + join(amounts)
