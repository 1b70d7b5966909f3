"""What a fit needs of agents. They read a study's wording, so they are made outside this package."""

from collections.abc import Mapping
from typing import Protocol

import pandas as pd

from model_bots.batch import Agents
from model_bots.spec import Spec


class AgentScorer(Protocol):
    specs: Mapping[str, Spec]  # By label
    repeats: int  # How often each plays the study freely
    cautions: list[str]  # From `predict`

    @property
    def seating(self) -> Agents: ...

    def predict(self, trace: pd.DataFrame, scored: pd.Series) -> dict[str, pd.Series]:
        """By label, the probability of each scored choice, indexed by the row's place in the trace."""

    def free_play_notes(self) -> list[str]: ...
