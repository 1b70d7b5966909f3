import numpy as np

from model_bots import Model, certainly


class Saint(Model):
    name = "saint"

    def probabilities(self, noise):
        return certainly(np.zeros(self.n, dtype=int), self.briefing.n_actions)


class Fragile(Saint):
    """Passes its trial when the session is created, and raises in round 4."""

    name = "fragile"

    def start(self):
        self.rounds = np.zeros(self.n)

    def learn(self, seen):
        self.rounds += 1
        if self.rounds[0] == 3:
            raise ZeroDivisionError("a slip in a researcher's model")
