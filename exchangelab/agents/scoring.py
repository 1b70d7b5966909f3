"""Agents in a fit: scored in each recorded person's place, and playing the study freely."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.behaviour.rounds import Rounds
from analysis.fitting.likelihood import SMALLEST_PROBABILITY
from exchangelab.agents.calls import Calls
from exchangelab.agents.offline import AgentSeating, OfflineSeat
from exchangelab.agents.questions import Presentation
from exchangelab.agents.replies import reply_table
from exchangelab.live.play.currency import Currency
from exchangelab.live.play.layouts import arrangement_in_turn, arrangements, layout_of, layout_text
from exchangelab.live.wording import USUAL_FILE, study_wording
from games.arms import Arm, Block
from games.catalogue import GAMES
from games.design import Design
from games.errors import InputError
from games.levels import Level
from games.rules import Terms
from games.trace import TIMEOUT
from model_bots.agent import Agent
from model_bots.spec import Spec
from model_bots.story import Played, Start

FREE_PLAY = "free play"


class ScoredAgents:
    """What `fit` and `write_fit` take as `agents`. `study` has the wording."""

    def __init__(
        self, specs: Sequence[Spec], calls: Calls, study: Path, repeats: int, seconds: float | None = None
    ) -> None:
        seconds = seconds or Design.defaults()["choice_seconds"]
        for spec in specs:
            if getattr(spec.model, "chances", None) is Agent.chances:
                raise InputError(f"{spec.model.name} needs a `chances(self, turn)` method to be scored.")
        self.specs: Mapping[str, Spec] = {str(spec): spec for spec in specs}
        self.repeats = repeats
        self.cautions: list[str] = []
        self._calls, self._study, self._seconds = calls, study, seconds
        self._wordings: dict[str, dict[str, Any]] = {}
        self._rows: list[dict[str, Any]] = []
        self.seating = AgentSeating(calls, self._presentation, Spec.of("random"), seconds)

    def predict(self, trace: pd.DataFrame, scored: pd.Series) -> dict[str, pd.Series]:
        """By agent, the probability that it gave to each scored choice, indexed by the row's place in the trace."""
        rounds = Rounds.of(trace, scored)
        for spec in self.specs.values():
            for level in rounds.rows["level"][rounds.scored].unique():
                for game in rounds.games:
                    spec.check(game, Level.parse(level))
        self._calls.expect(len(self.specs) * (int(rounds.scored.sum()) + self.repeats * len(trace)))
        return {label: self._score(spec, rounds) for label, spec in self.specs.items()}

    def replies(self) -> pd.DataFrame:
        """With `p_observed`, and `p_buttons`: the share of its probability that the agent put on any button."""
        rows = list(self._rows)
        for number, seat in enumerate(self.seating.seats, 1):
            place = {"session": FREE_PLAY, "group": "", "participant": str(number), "model": str(seat.spec)}
            rows += [row for asked in seat.asked for row in asked.rows(place)]
        return reply_table(rows).join(pd.DataFrame(rows, columns=["p_observed", "p_buttons"], dtype=float))

    def free_play_notes(self) -> list[str]:
        notes = []
        for label, spec in self.specs.items():
            moves = [
                asked.replies.result()[-1] for seat in self.seating.seats if seat.spec is spec for asked in seat.asked
            ]
            if missed := sum(reply.action is None for reply in moves):
                notes.append(
                    f"{label} made no usable move {missed:,} times of {len(moves):,}. Those were drawn at random."
                )
        return notes

    def _score(self, spec: Spec, rounds: Rounds) -> pd.Series:
        asked = []
        people = rounds.rows.groupby(["level", "participant"], observed=True).indices.items()
        for turn, ((level, _), rows) in enumerate(each for each in people if rounds.scored[each[1]].any()):
            story = list(_story(rounds, rows))
            starts = [event for event, _ in story if isinstance(event, Start)]
            arrangement = _arrangement(starts[0], rounds.rows["layout"].iloc[rows[0]], turn)
            presentation = self._presentation(Level.parse(level), starts)
            seat = OfflineSeat(self._calls, spec, presentation, arrangement, self._seconds, key=0)
            for event, row in story:
                if isinstance(event, Played) and rounds.scored[row]:
                    seat.ask(for_chances=True)
                    asked.append((row, event.intended, seat.asked[-1]))
                seat.tell(event)

        found, blank = {}, 0
        names = rounds.rows[["session", "group", "participant", "match", "round"]].to_dict("records")
        for row, choice, call in asked:
            given = call.replies.result()[-1].chances
            blank += given is None
            chances = np.array(given or [1] * len(call.start.terms.game.acts[call.start.seat]))
            found[rounds.positions[row]] = observed = max(chances[choice] / chances.sum(), SMALLEST_PROBABILITY)
            scores = {"model": str(spec), "p_observed": observed, "p_buttons": sum(given or ())}
            self._rows += call.rows(names[row] | scores)
        if on_buttons := [sum(given) for _, _, call in asked if (given := call.replies.result()[-1].chances)]:
            self.cautions.append(
                f"Nothing of {spec} was fitted. It put {np.mean(on_buttons):.0%} of its probability on the buttons, "
                "and is scored by how it shared that out. A language model may have been trained on published data."
            )
        if blank:
            self.cautions.append(
                f"{spec} gave no button any probability in {blank:,} of {len(asked):,} choices. "
                "There it is scored as if all were equally likely."
            )
        return pd.Series(found).sort_index()

    def _presentation(self, level: Level, matches: Sequence[Start]) -> Presentation:
        """The design, as far as a trace tells it. The pay is the usual one."""
        real = [start.terms for start in matches if not start.terms.practice]
        changing = any(start.new_partner for start in matches[1:])
        arm = _arm(
            level, tuple(dict.fromkeys(real or [matches[0].terms])), len(real), len(matches) - len(real), changing
        )
        game = arm.game.name
        if game not in self._wordings:
            self._wordings[game] = study_wording(self._study, USUAL_FILE, game)
        identities = sorted({label for start in matches for label in start.identities if label})
        return Presentation(arm, [arm], self._wordings[game], identities, Currency(), 0)


@lru_cache(maxsize=256)
def _arm(level: Level, terms: tuple[Terms, ...], matches: int, practice: int, changing: bool) -> Arm:
    blocks = []
    for each in terms:
        settings = {
            "level": str(level),
            "payoffs": each.game.text,
            "execution_noise": float(each.execution_noise),
            "lobby": "leave",
            "dropout": "wait",
            "endowment": 0,
            "real_world_currency_per_point": GAMES[each.game.name].rate,
        }
        if each.horizon is not None:
            settings |= {"length": "fixed", "rounds": int(each.horizon)}
        else:
            settings["continuation"] = each.continuation
        schedule = {"matches": max(1, matches), "practice": practice, "pool": 2}
        schedule_rule = {"rematching": "random" if changing else "fixed"}
        blocks.append(Block({}, Design.read(each.game.name, settings).model_copy(update=schedule | schedule_rule)))
    return Arm({}, tuple(blocks))


def _story(rounds: Rounds, rows: Sequence[int]) -> Iterator[tuple[Start | Played, int]]:
    """Each event with its row. Players are numbered as they appear, so that like stories share their calls."""
    table = -1
    numbers: dict[str, int] = {}
    participant, identity, controller = (rounds.rows[name].array for name in ("participant", "identity", "controller"))
    for row in rows:
        played, seat = rounds.round_of[row], int(rounds.seats[row])
        terms = rounds.terms[rounds.terms_index[played]]
        size = len(terms.game.seats)
        if rounds.table[played] != table:
            table, members = rounds.table[played], rounds.row_of[:size, played]
            players = tuple(numbers.setdefault(name, len(numbers)) for name in participant[members])
            yield Start(terms, {}, tuple(identity[members]), bool(rounds.new_partner[row]), seat, players), row
        actions = tuple(rounds.actions[:size, played].tolist())
        yield Played(actions, int(rounds.intended[seat, played]), controller[row] == TIMEOUT), row


def _arrangement(start: Start, recorded: str, turn: int) -> int:
    """The person's own, where the trace has it."""
    game, seat = start.terms.game, start.seat
    known = {layout_text(game, seat, tuple(layout_of(game, seat, each))): each for each in arrangements(game)}
    return known.get(recorded, arrangement_in_turn(game, turn))
