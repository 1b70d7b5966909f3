"""A person's instructions and questions, chosen so that each is true of their arm of the design."""

from functools import cached_property

from markupsafe import Markup

from exchangelab.live.blocks import LENGTH, NOISE, RATE, block_facts, sentences, varied_topics
from exchangelab.live.introduction import Introduction, introduction_of
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Person
from exchangelab.live.questions import CHECKS, QUESTIONS, FormQuestion
from exchangelab.live.screen import number_text
from exchangelab.live.wording import completed
from exchangelab.live.words import Words
from games.design import ASSIGNED
from games.levels import Level
from games.schedule import changes_partners, never_meet_twice
from games.trace import HUMAN


class Texts:
    def __init__(self, ledger: Ledger, person: Person) -> None:
        self._ledger, self._person = ledger, person
        self._arm, self._design = ledger.arm_of(person), ledger.design_of(person)
        # All that the person may yet play under.
        self._blocks = [block for arm in ledger.arms_for(person) for block in arm.blocks]
        self._wording = completed(ledger.wording_of(person), self._design.game)
        # Before consent nobody has a level, and reads what is safe for the lowest.
        self.words = Words(self._wording, Level.parse(person.level or Level.NONSOCIAL), self._facts())

    def _facts(self) -> dict[str, object]:
        design, currency = self._design, self._ledger.setup.currency
        by_block = [block_facts(block, currency) for block in self._blocks]
        return {
            **{name: "/".join(dict.fromkeys(facts[name] for facts in by_block)) for name in by_block[0]},
            "fee": currency.text(design.participation_fee),
            "endowment": self._endowment(),
            "round_endowment": number_text(self._ledger.round_endowment(self._person)),
            "matches": self._arm.matches,
            "practice": design.practice,
            "paid_matches": self._arm.matches if design.paid_matches == "all" else design.paid_matches,
            "seconds": number_text(design.seconds_allowed or 0),
            "misses": design.misses,
            "return_seconds": number_text(design.return_seconds),
        }

    def _endowment(self) -> str:
        """The total, where it is known and does not give the length away."""
        design, each_round = self._design, self._ledger.round_endowment(self._person)
        if not each_round:
            return number_text(0 if design.endowment == "auto" else design.endowment)
        told = design.paid_matches == "all" and all(block.length == "fixed" for block in self._blocks)
        return number_text(each_round * self._arm.mean_rounds) if told else "…"

    @cached_property
    def _varied(self) -> list[str]:
        return varied_topics(self._arm.blocks, self.words, self._ledger.setup.currency)

    @cached_property
    def _introduction(self) -> Introduction:
        occupants = self._arm.occupants
        return introduction_of(self._design.game)(
            games=list(dict.fromkeys(block.game for block in self._blocks)),
            seats=[seat for seat, name in enumerate(occupants) if name == HUMAN or HUMAN not in occupants],
            layout=self._person.layout,
            words=self.words,
            noisy=any(block.design.execution_noise for block in self._blocks),
        )

    def instructions(self) -> Markup:
        words, introduction = self.words, self._introduction
        return (
            introduction.task()
            + words.prose(*self._on_programs())
            + introduction.feedback()
            + words.prose(*self._on_noise(), "instructions_identity", "instructions_length")
            + self._on_length()
            + words.prose(*self._on_blocks(), f"instructions_dropout_{self._design.dropout}", *self._on_pay())
        )

    def _on_programs(self) -> list[str]:
        design = self._design
        if not design.disclose:
            return ["instructions_bots"] if design.bots_possible else []
        if design.dropout == "bot":
            return ["instructions_disclosed", "instructions_stand_in"]
        return ["instructions_disclosed"]

    def _on_noise(self) -> list[str]:
        if not self._introduction.noisy:
            return []
        return [
            "instructions_noise_varies" if NOISE in self._varied else "instructions_noise",
            "instructions_noise_others",
        ]

    def _on_length(self) -> Markup:
        words, blocks = self.words, self._arm.blocks
        if LENGTH in self._varied:
            said = [words.text("instructions_length_varies")]
        else:
            said = [sentences(blocks[0], words, self._ledger.setup.currency)[LENGTH]]
        if any(block.length == "random" and block.design.lengths for block in blocks):
            said.append(words.text("instructions_lengths_drawn"))
        return words.paragraph(*said)

    def _on_blocks(self) -> list[str]:
        arm, design = self._arm, self._design
        keys = []
        if arm.matches > 1:
            keys.append("instructions_matches")
        if len({block.game for block in arm.blocks}) > 1:
            keys.append("instructions_payoffs_vary")
        if design.practice:
            keys.append("instructions_practice")
        if arm.all_matches == 1:
            return keys
        if not changes_partners(arm):
            return [*keys, "instructions_same_partners"]
        if arm.matches > 1 and never_meet_twice(arm):
            return [
                *keys,
                "instructions_new_partners_after_practice" if design.practice else "instructions_new_partners",
            ]
        return [*keys, "instructions_rotating_partners"]

    def _on_pay(self) -> list[str]:
        design = self._design
        keys = ["instructions_pay"]
        if "all_rounds_paid" not in self._circumstances() or RATE in self._varied:
            paid = "real" if design.practice else "all"
            if design.paid_matches != "all":
                paid = "drawn"
            rate = "instructions_rate_varies" if RATE in self._varied else "instructions_rate"
            keys = [f"instructions_pay_{paid}", rate, "instructions_fee"]
        if self._ledger.round_endowment(self._person):
            keys.append("instructions_round_endowment")
        elif design.endowment not in ("auto", 0):
            keys.append("instructions_endowment")
        return keys

    def _circumstances(self) -> set[str]:
        design = self._design
        costs = [block.game.act_cost for block in self._blocks]
        holds = {
            "all_rounds_paid": design.paid_matches == "all" and not design.practice,
            "practice": design.practice,
            "drawn_blocks_paid": design.paid_matches != "all",
            "noise": any(block.design.execution_noise for block in self._blocks),
            "free_acts": not any(costs),
            "costly_acts": all(costs),
        }
        return {name for name, true in holds.items() if true}

    def _asked(self, table: str) -> dict[str, FormQuestion]:
        return self.words.questions(table, self._design.bots_possible, self._circumstances())

    def check_example(self) -> Markup:
        return self._introduction.check_example()

    def checks(self) -> dict[str, FormQuestion]:
        """With their numbers filled in. Choices that come out the same are shown once."""
        filled, facts = {}, self._introduction.facts()
        for name, check in self._asked(CHECKS).items():
            choices = [self.words.fill(choice, **facts) for choice in check.choices]
            distinct = list(dict.fromkeys(choices))
            answer = distinct.index(choices[(check.answer or 1) - 1]) + 1
            filled[name] = FormQuestion(text=self.words.fill(check.text, **facts), choices=distinct, answer=answer)
        return filled

    def identity_question(self) -> dict[str, FormQuestion]:
        name = self._design.identity
        if name == ASSIGNED or self.words.level < Level.CULTURAL:
            return {}
        return {name: FormQuestion(**self._wording[QUESTIONS][name])}

    def questionnaire(self) -> dict[str, FormQuestion]:
        return {name: asked for name, asked in self._asked(QUESTIONS).items() if name not in self._person.answers}
