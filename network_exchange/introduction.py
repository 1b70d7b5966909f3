"""The exchange network in the instructions."""

from markupsafe import Markup

from exchangelab.live.blocks import cost_sentence
from exchangelab.live.introduction import Introduction
from games.levels import Level
from games.rules import Game, targets_of
from network_exchange.diagram import Diagram, names_for


class GameIntroduction(Introduction):
    @property
    def _game(self) -> Game:
        return self.games[0]

    @property
    def _is_molms(self) -> bool:
        """The usual texts speak of four buttons, two neighbours and no cost."""
        return all(game.has_molms_acts for game in self.games)

    def task(self) -> Markup:
        game = self._game
        if self._is_molms:
            keys = ["instructions_choice"]
        elif game.most_targets == 1:
            keys = ["instructions_choose_one"]
        else:
            keys = ["instructions_choose_several"]
            if game.has_punishment:
                keys.append("instructions_exclusive")
            if any(max(len(targets_of(act)) for act in game.acts[seat]) == 1 for seat in self.seats):
                keys.append("instructions_lone_button")
        if game.may_pass:
            keys.append("instructions_pass")
        keys.append("instructions_others" if len(game.seats) > 2 else "instructions_one_other")
        labels = {"confirm": self.words.text("confirm"), "pass": self.words.text("pass")}
        return self.words.prose(*keys, acts=game.most_targets, **labels)

    def feedback(self) -> Markup:
        words = self.words
        if self._is_molms or words.level < Level.EXPERIENTIAL:
            feedback = words.prose("instructions_feedback", **self.facts())
        else:
            acts = "instructions_give_or_take" if self._game.has_punishment else "instructions_give"
            costs = {cost_sentence(game, words) for game in self.games}
            cost = costs.pop() if len(costs) == 1 else words.text("instructions_cost_varies")
            feedback = words.paragraph(self._neighbours(), words.text(acts), cost) + words.prose("instructions_seen")
        return feedback + self._diagram() if words.level >= Level.DESCRIPTIVE else feedback

    def facts(self) -> dict[str, str]:
        return dict(zip(("left", "right"), self._names(2), strict=False))

    def _names(self, neighbours: int) -> list[str]:
        """As the screen will have them."""
        named = len(self._game.seats) - 1 if self.words.level >= Level.DESCRIPTIVE else neighbours
        return names_for(self.words, named)[:neighbours]

    def _neighbours(self) -> str:
        counts = {len(self._game.neighbours[seat]) for seat in self.seats}
        if len(counts) > 1:
            return self.words.text("instructions_some_neighbours")
        count = counts.pop()
        return self.words.text("instructions_neighbours", count=count, names=", ".join(self._names(count)))

    def _diagram(self) -> Markup:
        """It shows only what will be the same whichever seat and amounts the reader gets."""
        words, game = self.words, self._game
        diagrams = [Diagram(game, seat, range(len(game.neighbours[seat])), words) for seat in self.seats]
        first = diagrams[0]
        if not all(diagram.has_arrows for diagram in diagrams):
            keys = ["instructions_diagram"]
        else:
            keys = ["instructions_payoffs" if game.has_punishment else "instructions_payoffs_gifts"]
        mirrored = [Diagram(game, seat, range(len(game.neighbours[seat]))[::-1], words) for seat in self.seats]
        if len({diagram.without_amounts() for diagram in diagrams + mirrored}) > 1:
            return words.prose(*keys, "instructions_places") + first.without_names()
        if first.distant:
            keys.append("instructions_distant")
        known = len(self.games) == 1 and first.is_uniform
        if not known:
            keys.append("instructions_amounts_later")
        picture = first.with_amounts() if known else first.without_amounts()
        return words.prose(*keys, distant=", ".join(first.distant)) + picture
