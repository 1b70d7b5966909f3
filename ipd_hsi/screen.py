"""The prisoner's dilemma on screen. Both players' moves are shown as the viewer's own buttons."""

from markupsafe import Markup

from exchangelab.live.screen import Screen, html, join, number_text, points_html
from games.levels import Level
from games.view import Observation

_ORDINALS = ("first", "second")


class GameScreen(Screen):
    def others(self) -> dict[int, str]:
        return {0: self.words.text("other")}

    def their_move(self, seen: Observation, neighbour: int) -> str:
        return self.button(self.layout.index(seen.other_actions[neighbour, 0]))

    def lit(self, seen: Observation) -> list[str]:
        return [f"{self.layout.index(seen.action[0])}{self.layout.index(seen.other_actions[0, 0])}"]

    def rules_picture(self) -> Markup:
        words, buttons = self.words, range(2)

        def heading(scope: str, key: str, button: int) -> Markup:
            return html(
                '<th scope="{}"><span class="axis">{}</span><span class="move">{}</span></th>',
                *(scope, words.text(key), self.button(button)),
            )

        def cell(own: int, other: int) -> Markup:
            return html(
                '<td data-part="{}{}"><div>{} {}</div><div>{} {}</div></td>',
                *(own, other, words.text("matrix_own_points"), points_html(self._points(own, other))),
                *(words.text("matrix_other_points"), points_html(self._points(other, own))),
            )

        top = join(heading("col", "matrix_other", other) for other in buttons)
        rows = join(
            html("<tr>{}{}{}</tr>", heading("row", "matrix_you", own), cell(own, 0), cell(own, 1)) for own in buttons
        )
        return html('<table class="grid"><tr><th></th>{}</tr>{}</table>', top, rows)

    def example(self) -> Markup:
        return self.rules_picture() if self.level >= Level.DESCRIPTIVE else Markup("")

    def facts(self) -> dict[str, str]:
        facts = dict(zip(_ORDINALS, self.words.items("buttons"), strict=False))
        if self.level >= Level.DESCRIPTIVE:
            for own, mine in enumerate(_ORDINALS):
                for other, theirs in enumerate(_ORDINALS):
                    facts[f"{mine}_{theirs}"] = number_text(self._points(own, other), signed=True)
        return facts

    def _points(self, own: int, other: int) -> float:
        return self.briefing.matrix[self.layout[own], self.layout[other], 0]
