"""The game screen as HTML. It is made from a seat's `View` alone, so the browser's script knows no game or level."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, Self

from markupsafe import Markup

from exchangelab.live.words import Words
from games.catalogue import APPS
from games.levels import Level
from games.rules import Game, Terms, targets_of
from games.view import Observation, View

_SHAPES = (
    '<circle cx="12" cy="12" r="10"/>',
    '<rect x="3" y="3" width="18" height="18" rx="2"/>',
    '<path d="M12 2.5 23 21.5H1z"/>',
    '<path d="M12 1 23 12 12 23 1 12z"/>',
)
# With more neighbours than this, a column for each would not fit a phone.
_NEIGHBOURS_IN_COLUMNS = 2


def number_text(value: float, signed: bool = False) -> str:
    digits = f"{abs(value):.4f}".rstrip("0").removesuffix(".")
    if digits == "0":
        return digits
    if value < 0:
        return f"−{digits}"
    return f"+{digits}" if signed else digits


def html(template: str, *values: object, **named: object) -> Markup:
    """Fill in a piece of HTML, escaping every value that is not HTML already."""
    return Markup(template).format(*values, **named)


def join(pieces: Iterable[str], between: str = "") -> Markup:
    return Markup(between).join(pieces)


def points_html(points: float) -> Markup:
    tone = "flat"
    if points:
        tone = "up" if points > 0 else "down"
    return html('<b class="points {}">{}</b>', tone, number_text(points, signed=True))


def badge(label: str, labels: Sequence[str]) -> Markup:
    """The order of the study's identities picks their colours. Withdrawal can have erased a label."""
    if label not in labels:
        return Markup("")
    return html('<span class="badge tone{}">{}</span>', labels.index(label) % 6, label)


def screen_of(game: str) -> "type[Screen]":
    return import_module(f"{APPS[game]}.screen").GameScreen


class Screen(ABC):
    """`layout` lists the seat's actions, and a browser chooses one by its place there. `labels` are the identities.

    An *option* is a gesture to one neighbour, and has a button. An act with several targets is made by marking its
    options and confirming.
    """

    def __init__(self, view: View, seat: int, layout: Sequence[int], words: Words, labels: Sequence[str] = ()) -> None:
        self.briefing = view.briefing
        self.level = view.briefing.level
        self.seat = seat
        self.layout = list(layout)
        self.words = words
        self._view = view
        self._labels = list(labels)
        self.result = lru_cache(maxsize=256)(self._result)

        acts = self.briefing.gestures[:, :, 0].tolist()
        parts = {action: [(slot, acts[action][slot]) for slot in targets_of(acts[action])] for action in layout}
        self.options: list[tuple[int, int]] = [part[0] for part in parts.values() if len(part) == 1]
        self._options_of = {action: sorted(map(self.options.index, part)) for action, part in parts.items()}

    @classmethod
    def outside_play(cls, game: Game, seat: int, layout: Sequence[int], words: Words) -> Self:
        """For the instructions and the debrief, where there are no partners to show."""
        return cls(View.of_seat(Terms(game), min(words.level, Level.DESCRIPTIVE), seat), seat, layout, words)

    @abstractmethod
    def others(self) -> dict[int, str]:
        """The name of each neighbour, in screen order, by its number in the view."""

    @abstractmethod
    def their_move(self, seen: Observation, neighbour: int) -> str:
        """What a neighbour did, in the viewer's own terms."""

    @abstractmethod
    def rules_picture(self) -> Markup:
        """The payoffs, from the descriptive level up."""

    @abstractmethod
    def lit(self, seen: Observation) -> list[str]:
        """The `data-part` names of what a round lights up in the picture."""

    def picture_title(self) -> str:
        return self.words.text("picture")

    def button_meanings(self) -> Markup:
        """For the debrief, where the lowest levels' buttons stood for more than the picture says."""
        return Markup("")

    def neutral_label(self, option: int) -> Markup:
        if self._has_many_options:
            return html("<span>{}</span>", self.words.text("button_number", number=option + 1))
        shape = Markup(f'<svg class="shape" viewBox="0 0 24 24" aria-hidden="true">{_SHAPES[option]}</svg>')
        return html("{}<span>{}</span>", shape, self.words.items("buttons")[option])

    def label(self, option: int) -> Markup:
        return self.neutral_label(option)

    def row_heading(self, option: int) -> str:
        """In a long list, the words that a run of buttons shares. Each then shows only its `short_label`."""
        return ""

    def short_label(self, option: int) -> Markup:
        return self.label(option)

    def options_of(self, action: int) -> list[int]:
        return self._options_of[int(action)]

    def choice(self, action: int) -> str:
        """An act as its buttons read."""
        return join(map(self.label, self.options_of(action)), " + ") or self.words.text("pass")

    def own_move(self, action: int) -> str:
        """An act once it has been carried out."""
        return self.choice(action)

    @property
    def may_pass(self) -> bool:
        return not all(self._options_of.values())

    @property
    def _has_many_options(self) -> bool:
        return len(self.options) > len(_SHAPES)

    @property
    def _has_many_neighbours(self) -> bool:
        return self.level >= Level.EXPERIENTIAL and len(self.others()) > _NEIGHBOURS_IN_COLUMNS

    @cached_property
    def board(self) -> Markup:
        words = self.words
        picture = Markup("")
        if self.level >= Level.DESCRIPTIVE:
            card = '<section class="card picture"><h2>{}</h2>{}</section>'
            picture = html(card, self.picture_title(), self.rules_picture())
        return html(
            '<section id="about" class="card"></section>'
            '<section class="card controls"><p id="notice" role="status"></p><div id="clock"></div>'
            '<div class="options{many_options}">{buttons}</div></section>'
            '<section class="card latest"><h2>{latest}<span id="note"></span></h2>'
            '<div id="tiles" class="{many_tiles}" aria-live="polite">{tiles}</div></section>{picture}'
            '<section class="card past"><h2>{past}</h2><table><thead><tr>{heads}</tr></thead>'
            '<tbody id="past"></tbody></table></section>',
            many_options=" many" if self._has_many_options else "",
            buttons=self._buttons(),
            latest=words.text("last_round"),
            many_tiles="many" if self._has_many_neighbours else "",
            tiles=self._tiles(),
            picture=picture,
            past=words.text("earlier_rounds"),
            heads=self._heads(),
        )

    def _buttons(self) -> Markup:
        """`data-buttons` lists the places in the layout that a button is part of."""
        sets = {place: self.options_of(action) for place, action in enumerate(self.layout)}
        marking = any(len(options) > 1 for options in sets.values())
        buttons = []
        for option in range(len(self.options)):
            places = ",".join(str(place) for place, options in sets.items() if option in options)
            more = html(' data-mark="{}"', option) if marking else Markup("")
            if self._has_many_options:
                buttons.append(self._heading_before(option))
                more += html(' aria-label="{}"', self.label(option).striptags())
                label = self.short_label(option)
            else:
                more += html(' aria-keyshortcuts="{}"', option + 1)
                label = self.label(option) + html('<kbd aria-hidden="true">{}</kbd>', option + 1)
            buttons.append(_button("", html(' data-buttons="{}"{}', places, more), label))
        further = [
            _button(" further", html(' data-buttons="{}"', place), self.words.text("pass"))
            for place, options in sets.items()
            if not options
        ]
        if marking:
            allowed = {",".join(map(str, options)): place for place, options in sets.items() if options}
            further.append(
                _button(" further", html(' data-sets="{}"', json.dumps(allowed)), self.words.text("confirm"))
            )
        if further:
            buttons.append(html('<div class="row">{}</div>', join(further)))
        return join(buttons)

    def _heading_before(self, option: int) -> Markup:
        heading = self.row_heading(option)
        if not heading or (option and heading == self.row_heading(option - 1)):
            return Markup("")
        return html('<span class="run" aria-hidden="true">{}</span>', heading)

    def _names(self) -> list[str]:
        others = self.others().values() if self.level >= Level.EXPERIENTIAL else ()
        return [self.words.text("you"), *others]

    def _tiles(self) -> Markup:
        names = self._names()
        if self.level >= Level.CULTURAL:
            labels = [self.briefing.identity[0], *(self.briefing.other_identities[k, 0] for k in self.others())]
            badges = [badge(str(label), self._labels) for label in labels]
            names = [html("{} {}", name, group) for name, group in zip(names, badges, strict=True)]
        tile = '<div class="tile"><h3>{}</h3><div class="cell">–</div><small>{}</small></div>'
        tiles = [
            html(tile, name, self.words.text("their_points" if column else "your_points"))
            for column, name in enumerate(names)
        ]
        if self._has_many_neighbours:
            tiles.insert(1, html('<small class="legend">{}</small>', self.words.text("points_by_name")))
        return join(tiles)

    def _heads(self) -> Markup:
        names = self._names()
        if self._has_many_neighbours:
            names = [names[0], self.words.text("done_to_you")]
        head = '<th scope="col"><div class="cell">{}<small>{}</small></div></th>'
        return join(html(head, name, self.words.text("points")) for name in names)

    def _result(self, actions: tuple[int, ...], intended: int) -> dict[str, Any]:
        """A cell for each tile, what to light up, and a `row` for the history where that has other columns."""
        seen = self._view.observe_round(actions, intended)
        changed = Markup("")
        if seen.intended[0] != seen.action[0]:
            note = '<span class="changed">{} <span>{}</span></span>'
            changed = html(note, self.words.text("changed"), self.choice(seen.intended[0]))
        cells = [_cell(self.own_move(seen.action[0]), seen.payoff[0], changed)]
        if self.level >= Level.EXPERIENTIAL:
            cells += [_cell(self.their_move(seen, k), seen.other_payoffs[k, 0]) for k in self.others()]
        result = {"cells": cells, "lit": self.lit(seen) if self.level >= Level.DESCRIPTIVE else []}
        if self._has_many_neighbours:
            result["row"] = [cells[0], self._received(seen)]
        return result

    def _received(self, seen: Observation) -> Markup:
        amounts = {name: seen.received[neighbour, 0] for neighbour, name in self.others().items()}
        parts = [html("<span>{} {}</span>", name, points_html(points)) for name, points in amounts.items() if points]
        return html('<span class="list">{}</span>', join(parts) or "–")


def _button(kind: str, attributes: Markup, label: str) -> Markup:
    return html('<button type="button" class="option{}"{}>{}</button>', kind, attributes, label)


@lru_cache(maxsize=4096, typed=True)  # `typed`, since a text and the same characters as HTML are equal
def _cell(move: str, points: float, note: str = "") -> Markup:
    return html('<span class="move">{}</span>{}{}', move, note, points_html(points))
