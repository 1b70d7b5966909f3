"""Fixed pairs' moves, as reference.py takes them."""

from typing import Any

import pandas as pd


def moves_of(trace: pd.DataFrame) -> dict[str, Any]:
    """People are in the order of their ids, as in a fit. The payoffs must be from 0 to 4."""
    moves = trace.astype({"participant": "str"}).assign(own=(trace["action"] == "C").astype(int))
    moves["other"] = moves.groupby(["session", "group", "round"], observed=True)["own"].transform("sum") - moves["own"]
    moves["payoff"] /= 4
    wide = {name: moves.pivot(index="round", columns="participant", values=name) for name in ("own", "other", "payoff")}
    people = moves.groupby("participant").first()
    arm = (people["condition"] == "b").to_numpy(dtype=float)
    return {**wide, "arm": arm, "cluster": pd.factorize(people["cluster"])[0]}
