"""What happened to one person, whatever their level hid."""

from collections import defaultdict

from markupsafe import Markup

from exchangelab.live.blocks import block_name
from exchangelab.live.notes import who
from exchangelab.live.play.group import Group
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Person
from exchangelab.live.screen import html, screen_of
from exchangelab.live.words import Words
from games.levels import Level


class Debrief:
    def __init__(self, ledger: Ledger, person: Person, words: Words) -> None:
        self._ledger, self._person, self._words = ledger, person, words
        self._groups = ledger.groups_of(person)
        self._neighbours = ledger.arm_of(person).game.neighbours[person.seat]

    def html(self) -> Markup:
        words = self._words
        if not self._groups:
            return words.prose("debrief", "debrief_no_rounds", "debrief_end")
        return words.prose("debrief") + self._partners() + self._payoffs() + words.prose("debrief_end")

    def _partners(self) -> Markup:
        words, neighbours = self._words, self._neighbours
        faced = [(group, group.seats[seat]) for group in self._groups for seat in neighbours]
        programs = sum(seat.person is None for _, seat in faced)
        moves = sum(group.played for group, _ in faced)
        by_people = sum(seat.own_moves for _, seat in faced)
        if moves:
            keys = [f"debrief_{who(moves - by_people, moves)}"]
        else:
            keys = ["debrief_no_rounds", f"debrief_matched_{who(programs, len(faced))}"]
        if any(seat.person is not None and seat.own_moves < group.played for group, seat in faced):
            keys.append("debrief_stand_in")
        if programs:
            keys.append("debrief_program_identity")
        if any(map(self._had_distant_programs, self._groups)):
            keys.append("debrief_distant_programs")
        return words.prose(*keys, program_moves=moves - by_people, moves=moves, count=len(neighbours))

    def _had_distant_programs(self, group: Group) -> bool:
        near = {self._person.seat, *self._neighbours}
        distant = (seat for place, seat in enumerate(group.seats) if place not in near)
        return any(seat.person is None or seat.own_moves < group.played for seat in distant)

    def _payoffs(self) -> Markup:
        """For those whose level hid them: the picture as the descriptive level has it."""
        ledger, person, words = self._ledger, self._person, self._words
        if words.level >= Level.DESCRIPTIVE:
            return Markup("")
        blocks = defaultdict(list)
        for group in self._groups:
            blocks[ledger.block(group).game].append(block_name(ledger.arm_of(group), group.match, words))
        shown = words.prose("debrief_payoffs")
        for game, names in blocks.items():
            screen = screen_of(game.name).outside_play(game, person.seat, person.layout, words.at(Level.DESCRIPTIVE))
            title = screen.picture_title()
            if len(blocks) > 1:
                title += f" · {', '.join(names)}"
            shown += html('<p class="caption">{}</p>{}', title, screen.rules_picture())
        if words.level < Level.EXPERIENTIAL and (meanings := screen.button_meanings()):
            shown += words.prose("debrief_buttons") + meanings
        return shown
