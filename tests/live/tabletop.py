"""The lab in one process, on a clock that the test moves: no oTree and no sockets."""

import json
from pathlib import Path

import pandas as pd

from exchangelab.live.database import IN_MEMORY
from exchangelab.live.exports import table_parts
from exchangelab.live.lab import Lab
from exchangelab.live.play.records import Person
from exchangelab.live.preparation import SessionOptions, prepare
from exchangelab.live.store import Store
from games.catalogue import APPS
from games.trace import as_trace
from tests.live.harness import eventually

CODE = "session1"
NO_FILES = Path(__file__).parent / "no such folder"
OWN_MODEL = """
import numpy as np
from model_bots import Model, Number, certainly

class Stubborn(Model):
    name = "stubborn"
    defects = Number("Whether it defects", {defects})

    def probabilities(self, noise):
        return certainly(np.full(self.n, self.defects, dtype=int), self.briefing.n_actions)
"""


class Tab:
    def __init__(self, tabletop, token):
        self.tabletop, self.token, self.results, self.heard = tabletop, token, {}, []
        self.connect()

    def connect(self):
        self.closed = None
        self.connection = self.tabletop.lab.connect(self.tabletop.code, self.token, self._hear, self._close)

    def _hear(self, text):
        self.state = json.loads(text)
        self.heard.append(self.state)
        self.results |= {result["step"]: result for result in self.state.get("results", ())}

    def _close(self, code):
        self.closed = code

    @property
    def person(self):
        return self.tabletop.session.people[self.connection.person.number]

    def send(self, **message):
        self.tabletop.lab.receive(self.connection, json.dumps(message))
        self.tabletop.lab.commit()
        self.tabletop.hear_programs()

    def choose(self, button=0):
        self.send(do="choose", block=self.state.get("block", 1), round=self.state.get("round", 1), button=button)


class Tabletop:
    code = CODE
    patient = True

    def __init__(self, game="ipd", url=IN_MEMORY, folder=NO_FILES, **settings):
        self.now, self.tabs = 1.8e9, []
        self.lab = Lab(Store(url), lambda: self.now)
        usual = {
            "app_sequence": [APPS[game]],
            "rounds": 3,
            "pacing": 0,
            "break_seconds": 0,
            "seed": 1,
            "bot": "repeat_last",
        }
        self.lab.create(prepare(usual | settings, folder, CODE, SessionOptions(), self.now))

    @classmethod
    def of_stored(cls, store, code=CODE):
        """With a tab for everyone who is in mid-game."""
        self = cls.__new__(cls)
        self.now, self.code = 1.9e9, code
        self.lab = Lab(store, lambda: self.now)
        playing = [person for person in self.session.people.values() if person.pool is not None and not person.ending]
        self.tabs = [Tab(self, person.token) for person in playing]
        return self

    @property
    def session(self):
        return self.lab.load(self.code)

    def consent(self):
        with self.lab.open(CODE) as session:
            number = len(session.people) + 1
            person = session.people[number] = Person(number, label=f"id{number}")
            session.admit(person, self.now)
        return person

    def enter(self, person):
        with self.lab.open(CODE) as session:
            token = self.lab.issue_token(session, person)
        self.tabs.append(Tab(self, token))
        self.wait(0.001)
        return self.tabs[-1]

    def arrive(self, count=1):
        return [self.enter(self.consent()) for _ in range(count)]

    def wait(self, seconds):
        self.now += seconds
        self.lab.tick()
        self.hear_programs()

    def hear_programs(self):
        """Own models and agents take no time on this clock, unless a test sets `patient` to False."""
        if self.patient and self.lab.hosts.busy:
            eventually(lambda: self.lab.take_replies() or not self.lab.hosts.busy, 120)
            self.lab.tick()
        eventually(self._bots_are_rebuilt)

    def _bots_are_rebuilt(self):
        if not (self.lab.is_loaded(self.code) and self.session.moving_bots.rebuilding):
            return True
        self.lab.tick()
        return False

    def control(self, action, *arguments):
        with self.lab.open(CODE) as session:
            action(session, *arguments)

    def restart(self, down_for=0):
        self.now += down_for
        self.lab.close()
        self.lab = Lab(self.lab.store, lambda: self.now)
        self.lab.resume()
        for tab in self.tabs:
            tab.connect()

    def play_out(self, tabs=None):
        tabs = self.tabs if tabs is None else tabs
        for step in range(3000):
            if all(tab.state["phase"] == "done" for tab in tabs):
                return
            for tab in tabs:
                if tab.state["phase"] == "choose":
                    tab.choose(step % 2)
                elif tab.state["phase"] == "away":
                    tab.send(do="back")
                elif tab.state.get("may_leave"):
                    tab.send(do="leave")
            self.wait(5)
        raise AssertionError("the session never ends")

    def table(self, name="trace"):
        table = pd.concat(table_parts(self.lab.store, name, [self.code]), ignore_index=True)
        return as_trace(table) if name == "trace" else table
