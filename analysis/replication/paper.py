"""What Burke & Gray (1997) report. A blank is a figure that our copy of the paper lacks."""

from importlib import resources
from typing import NamedTuple

import pandas as pd

GROUPS, ROUNDS, WINDOW = 200, 500, 100
ACTS = ["reward_b", "punish_b", "reward_c", "punish_c"]
TOTAL = "Total"
SUMMARY_TABLE = 8


class Table(NamedTuple):
    number: int
    model: str
    bots: str
    title: str


TABLES = (
    Table(1, "avoid_punishment_0.1", "avoid_punishment(theta=0.1)", "Avoid punishment, θ = .1"),
    Table(2, "identity", "identity", "Identity"),
    Table(3, "avoid_punishment_0.5", "avoid_punishment(theta=0.5)", "Avoid punishment, θ = .5"),
    Table(4, "satisfaction_balance", "satisfaction_balance", "Satisfaction balance"),
    Table(5, "sb_attend_target", "sb_attend_target", "Attend to the target"),
    Table(6, "sb_cost_value_attend", "sb_cost_value_attend", "Cost/value"),
    Table(7, "identity_learning", "identity_learning", "Identity with learning"),
)


def paper_tables() -> pd.DataFrame:
    return _read("burke_gray_tables.csv")


def paper_indices() -> pd.DataFrame:
    return _read("burke_gray_indices.csv")


def _read(name: str) -> pd.DataFrame:
    with resources.files("analysis.replication").joinpath(name).open(encoding="utf-8") as file:
        return pd.read_csv(file)
