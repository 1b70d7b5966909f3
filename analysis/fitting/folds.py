"""Which people are held out together."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from games.errors import InputError

DEFAULT_FOLDS, MAX_FOLDS = 5, 100


def random_folds(people: pd.DataFrame, seed: int) -> pd.Series:
    """Deal whole clusters to the folds, so that each fold gets its share of each level and condition."""
    clusters = people.drop_duplicates("cluster").sort_values("cluster")
    shuffled = clusters.sample(frac=1, random_state=np.random.default_rng(seed))
    order = shuffled.sort_values(["level", "condition"], kind="stable")["cluster"]
    return people["cluster"].map(dict(zip(order, np.arange(len(order)) % DEFAULT_FOLDS + 1, strict=True))).astype("str")


def given_folds(people: pd.DataFrame, folds: pd.Series | Mapping[str, object]) -> tuple[pd.Series, list[str]]:
    """Each person's fold from a table by participant, and what a reader should know about it."""
    table = {str(participant): str(fold) for participant, fold in folds.items()}
    found = people["participant"].map(table)
    if found.isna().any():
        missing = people["participant"][found.isna()]
        raise InputError(
            f"The folds leave out {len(missing):,} of the {len(people):,} scored participants, "
            f"such as {missing.iloc[0]!r}."
        )
    if not 2 <= found.nunique() <= MAX_FOLDS:
        raise InputError(f"There must be from 2 to {MAX_FOLDS} folds; the table gives {found.nunique():,}.")
    notes = []
    if split := int((found.groupby(people["cluster"]).nunique() > 1).sum()):
        notes.append(
            f"The given folds split {split:,} clusters of people who met, so a held-out person's partners were fitted "
            "to, and the log losses may be too low. Without --folds, clusters are held out whole."
        )
    if unused := len(set(table) - set(people["participant"])):
        notes.append(f"The folds name {unused:,} participants who have no scored move.")
    return found.astype("str"), notes
