"""A person's instructions, questions and debrief, chosen so that each is true of their session."""

import math
from collections.abc import Mapping

from markupsafe import Markup

from exchangelab.live.play.design import ASSIGNED
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Person
from exchangelab.live.screen import Screen, number_text, screen_of
from exchangelab.live.web.otree_internals import money_text
from exchangelab.live.wording import CHECKS, QUESTIONS, Question, Words
from games.levels import Level
from games.view import View


class Texts:
    def __init__(self, ledger: Ledger, person: Person) -> None:
        self._ledger, self._person, self._design = ledger, person, ledger.design
        # Before consent nobody has a level, and reads what is safe for the lowest.
        self.words = Words(ledger.setup.wording, Level.parse(person.level or Level.NONSOCIAL), self._facts())

    def _facts(self) -> dict[str, object]:
        design = self._design
        rate = design.real_world_currency_per_point
        # A whole number of points, so that the stated rate is exact wherever it can be.
        points = max(1, round(1 / rate)) if rate and math.isclose(1 / rate, round(1 / rate)) else 1000
        return {
            "fee": money_text(design.participation_fee),
            "endowment": number_text(self._ledger.setup.endowment),
            "points_per_unit": points,
            "unit": money_text(points * rate),
            "rounds": design.usual_rounds,
            "matches": design.matches,
            "seconds": number_text(design.seconds_allowed or 0),
            "misses": design.misses,
            "stop_chance": f"{100 / design.usual_rounds:.3g}",
        }

    @property
    def screen(self) -> Screen:
        """For what does not depend on the seat, the condition or the partners."""
        design = self._design
        view = View.of_seat(design.rules, min(self.words.level, Level.DESCRIPTIVE), 0)
        return screen_of(design.game)(view, 0, self._person.layout, self.words, self._ledger.setup.identities)

    def instructions(self) -> Markup:
        design, screen, words = self._design, self.screen, self.words
        who = ["instructions_choice", "instructions_others"] + ["instructions_bots"] * design.bots_possible
        seen = ["instructions_feedback", "instructions_payoffs"]
        rest = ["instructions_identity", "instructions_length", f"instructions_length_{design.length}"]
        if design.matches > 1:
            partners = "same" if design.pool == 1 else "new" if design.matches <= design.pool else "rotating"
            rest += ["instructions_matches", f"instructions_{partners}_partners"]
        rest += [f"instructions_dropout_{design.dropout}", "instructions_pay"]
        rest += ["instructions_endowment"] * bool(self._ledger.setup.endowment)
        return words.prose(*who, *seen, **screen.facts()) + screen.example() + words.prose(*rest)

    def checks(self) -> dict[str, Question]:
        """With their numbers filled in. Choices that come out the same are shown once."""
        filled, facts = {}, self.screen.facts()
        for name, check in self.words.questions(CHECKS, self._design.bots_possible).items():
            choices = [self.words.fill(choice, **facts) for choice in check.choices]
            distinct = list(dict.fromkeys(choices))
            answer = distinct.index(choices[(check.answer or 1) - 1]) + 1
            filled[name] = Question(text=self.words.fill(check.text, **facts), choices=distinct, answer=answer)
        return filled

    def identity_question(self) -> dict[str, Question]:
        name = self._design.identity
        if name == ASSIGNED or self.words.level < Level.CULTURAL:
            return {}
        return {name: Question(**self._ledger.setup.wording[QUESTIONS][name])}

    def questionnaire(self) -> Mapping[str, Question]:
        asked = self.words.questions(QUESTIONS, self._design.bots_possible)
        return {name: question for name, question in asked.items() if name not in self._person.answers}

    def debrief(self) -> Markup:
        """What happened to this person, whatever their level hid."""
        ledger, person = self._ledger, self._person
        groups = ledger.groups_of(person)
        neighbours = self._design.rules.neighbours[person.seat]
        moves = sum(group.played for group in groups) * len(neighbours)
        by_people = sum(group.seats[other].own_moves for group in groups for other in neighbours)
        partners = "people" if by_people == moves else "mixed" if by_people else "programs"
        keys = ["debrief", f"debrief_{partners}"] if moves else ["debrief_no_rounds"]
        if by_people < moves:
            keys.append("debrief_program_identity")
        return self.words.prose(*keys, "debrief_end", program_moves=moves - by_people, moves=moves)
