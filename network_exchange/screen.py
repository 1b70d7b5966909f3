"""The exchange network on screen: the viewer at the bottom, a neighbour on each side, and the fourth seat on top."""

import cmath
import math
from itertools import permutations
from typing import cast

from markupsafe import Markup

from exchangelab.live.screen import Screen, html, join, number_text
from games.levels import Level
from games.network import REWARD, NetworkExchange
from games.rules import ELSEWHERE, KIND
from games.view import Observation

# In the drawing, as x + yj: the viewer, the left and right neighbours, and the fourth seat.
_PLACES = (220 + 290j, 34 + 160j, 406 + 160j, 220 + 30j)
_RADIUS, _LANE, _LABEL_OFFSET = 26, 7, 37
_LETTERS_IN_A_CIRCLE, _LETTER_WIDTH = 4, 9


class GameScreen(Screen):
    def others(self) -> dict[int, str]:
        # A neighbour is on the side of the screen where their column of buttons is.
        return {action // 2: name for action, name in zip(self.layout[:2], self.words.items("names"), strict=False)}

    def button(self, index: int) -> Markup:
        if self.level < Level.EXPERIENTIAL:
            return super().button(index)
        return html("<span>{}</span>", self._act(index, "give", "take"))

    def own_move(self, index: int) -> str:
        return self.button(index) if self.level < Level.EXPERIENTIAL else self._act(index, "you_gave", "you_took")

    def their_move(self, seen: Observation, neighbour: int) -> str:
        did = seen.other_actions[neighbour, 0]
        key = "elsewhere" if did == ELSEWHERE else "gave_you" if did == KIND else "took_from_you"
        return self.words.text(key, amount=number_text(abs(seen.received[neighbour, 0])))

    def lit(self, seen: Observation) -> list[str]:
        place = {neighbour: column + 1 for column, neighbour in enumerate(self.others())}
        neighbour, act = divmod(int(seen.action[0]), 2)
        incoming = [f"{place[k]}0{seen.other_actions[k, 0]}" for k in place if seen.other_actions[k, 0] != ELSEWHERE]
        return [f"0{place[neighbour]}{act}", *incoming]

    def facts(self) -> dict[str, str]:
        return dict(zip(("left", "right"), self.words.items("names"), strict=False))

    def rules_picture(self) -> Markup:
        game = cast(NetworkExchange, self.briefing.rules[0])
        seats = [self.seat, *(game.neighbours[self.seat][neighbour] for neighbour in self.others())]
        seats += set(range(len(game.seats))) - set(seats)
        names = [self.words.text("you"), *self.words.items("names")]
        arrows, spoken = [], []
        for giver, receiver in permutations(range(len(seats)), 2):
            if seats[receiver] in game.neighbours[seats[giver]]:
                give, take = map(number_text, game.amounts(seats[giver], seats[receiver]))
                arrows.append(_arrow(giver, receiver, f"+{give}", f"−{take}"))
                spoken.append(
                    self.words.text("link", giver=names[giver], receiver=names[receiver], give=give, take=take)
                )
        nodes = join(map(_node, _PLACES, names))
        drawing = '<svg class="drawing" viewBox="0 0 440 320" role="img" aria-label="{}">{}{}</svg>'
        return html(drawing, " ".join(spoken), join(arrows), nodes)

    def _act(self, index: int, giving: str, taking: str) -> str:
        neighbour, act = divmod(self.layout[index], 2)
        return self.words.text(giving if act == REWARD else taking, name=self.others()[neighbour])


def _node(place: complex, name: str) -> Markup:
    """A long name goes where there is room outside its circle, squeezed if need be."""
    at, squeeze = place, Markup("")
    if len(name) > _LETTERS_IN_A_CIRCLE:
        outwards = (place - sum(_PLACES) / len(_PLACES)).real
        width = min(_LETTER_WIDTH * len(name), 84 if outwards else 180)
        at += -math.copysign(10, outwards) - 50j if outwards else _RADIUS + 10 + width / 2
        squeeze = html(' class="beside" textLength="{}" lengthAdjust="spacingAndGlyphs"', width)
    return html(
        '<g class="{}"><circle cx="{}" cy="{}" r="{}"/><text x="{}" y="{}"{}>{}</text></g>',
        *("own" if place == _PLACES[0] else "", place.real, place.imag, _RADIUS, at.real, at.imag, squeeze, name),
    )


def _arrow(giver: int, receiver: int, give: str, take: str) -> Markup:
    """One lane of a link, with its two amounts beside it. Either amount can light up, and the arrow with it."""
    start, end = _PLACES[giver], _PLACES[receiver]
    along = (end - start) / abs(end - start)
    aside = along * 1j
    tail, tip = start + along * (_RADIUS + 5) + aside * _LANE, end - along * (_RADIUS + 5) + aside * _LANE
    barb = tip - 15 * along * cmath.rect(1, -math.pi / 6)
    path = html('<path d="M{} {} {}"/>', *(f"{point.real:.1f},{point.imag:.1f}" for point in (tail, tip, barb)))
    middle = (start + end) / 2 + aside * _LABEL_OFFSET
    width = 12 + 9 * max(len(give), len(take))
    amounts = (
        html(
            '<g class="{}" data-part="{}{}{}">{}<rect x="{:.1f}" y="{:.1f}" width="{}" height="22" rx="6"/>'
            '<text x="{:.1f}" y="{:.1f}">{}</text></g>',
            *(tone, giver, receiver, act, path),
            *(middle.real + (act - 1) * width, middle.imag - 11, width),
            *(middle.real + (act - 0.5) * width, middle.imag, amount),
        )
        for act, (tone, amount) in enumerate([("up", give), ("down", take)])
    )
    return path + join(amounts)
