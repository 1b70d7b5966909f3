import pandas as pd
import pytest


@pytest.fixture
def table():
    """Two pairs and three rounds at T/R/P/S = 4/3/1/0, with one row a person a round."""
    play = {("007", "7"): ("CCD", "CDD"), ("NA", "Zoë"): ("DCC", "CCD")}
    points = {"CC": 3, "CD": 0, "DC": 4, "DD": 1}
    rows = []
    for people, moves in play.items():
        for own, other in ((0, 1), (1, 0)):
            for number, (mine, theirs) in enumerate(zip(moves[own], moves[other], strict=True), 1):
                rows.append((people[own], people[other], number, mine, theirs, points[mine + theirs]))
    return pd.DataFrame(rows, columns=["participant", "partner", "round", "action", "partner_action", "payoff"])


@pytest.fixture
def moves_of():
    def read(trace):
        recorded = trace[trace["controller"] != "unrecorded"].sort_values(["match", "round"])
        return {name: "".join(rows["action"]) for name, rows in recorded.groupby("participant", observed=True)}

    return read
