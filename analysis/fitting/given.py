"""Someone else's predictions, to be ranked beside the fitted models."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.fitting.candidates import MAX_MODELS
from analysis.fitting.likelihood import SMALLEST_PROBABILITY
from analysis.importing.files import Source, open_sheet, sheet_of

MOVE = ["participant", "match", "round"]
_COLUMNS = ["model", *MOVE, "p_observed"]


def given_predictions(source: Source, moves: pd.DataFrame, taken: Collection[str]) -> dict[str, pd.Series]:
    """By model, the probability that it gave to each of the scored `moves`. A name that is `taken` is marked."""
    is_table = isinstance(source, pd.DataFrame)
    sheet = sheet_of(source, "predictions", first_row=0) if is_table else open_sheet(source, _COLUMNS)
    found = {name: column for name in _COLUMNS if (column := sheet.find(name))}
    needed = ["participant", "round", "p_observed", *(["match"] if moves["match"].nunique() > 1 else [])]
    if sheet.cells.empty or any(name not in found for name in needed):
        raise sheet.error(f"predictions need rows, and the columns {', '.join(needed)}, as predictions.csv has them.")
    rows = pd.DataFrame(
        {
            "row": sheet.cells.index,
            "model": sheet.ids(found["model"]).astype("str") if "model" in found else Path(sheet.name).stem,
            "participant": sheet.ids(found["participant"]).astype("str"),
            "match": float(moves["match"].iloc[0]),
        }
    )
    for name in found.keys() & {"match", "round", "p_observed"}:
        rows[name] = sheet.numbers(found[name])[0]
    wanted = pd.MultiIndex.from_frame(moves[MOVE].astype({"participant": "str", "match": float, "round": float}))
    sheet.refuse(rows, rows["model"] == "", "the model is empty.")
    is_wanted = pd.MultiIndex.from_frame(rows[MOVE]).isin(wanted)
    sheet.refuse(rows, is_wanted & ~rows["p_observed"].between(0, 1), "p_observed is no probability from 0 to 1.")
    sheet.refuse(rows, is_wanted & rows.duplicated(["model", *MOVE]), "{model} has predicted this move already.")
    if rows["model"].nunique() > MAX_MODELS:
        raise sheet.error(f"there are {rows['model'].nunique():,} models; the limit is {MAX_MODELS}.")

    predictions = {}
    for model in rows["model"].unique():
        chances = rows[is_wanted & (rows["model"] == model)].set_index(MOVE)["p_observed"].reindex(wanted)
        if chances.isna().any():
            participant, match, round_ = chances.index[chances.isna()][0]
            raise sheet.error(
                f"{model} leaves out {chances.isna().sum():,} of the {len(wanted):,} scored moves, such as "
                f"{participant!r} in match {match:g}, round {round_:g}. Models are ranked on the same moves: number "
                "them as predictions.csv does, or score fewer with --from-round or --from-match."
            )
        label = f"{model} (given)" if model in taken else model
        predictions[label] = pd.Series(np.maximum(chances.to_numpy(), SMALLEST_PROBABILITY), moves.index)
    return predictions
