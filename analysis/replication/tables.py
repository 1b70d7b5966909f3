"""The paper's tables, made again."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.behaviour.network import sensitivity
from analysis.replication import paper, scores
from analysis.replication.options import Variant
from analysis.replication.study import ReplicationSettings, StudyResult

_KEY = ["table", "model"]


@dataclass(frozen=True)
class Replication:
    study: ReplicationSettings
    outcomes: dict[paper.Table, StudyResult]

    @cached_property
    def cells(self) -> dict[paper.Table, pd.DataFrame]:
        return {table: scores.cells(outcome.groups) for table, outcome in self.outcomes.items()}

    @property
    def tables(self) -> pd.DataFrame:
        """Tables 1 to 8, shaped as `paper_tables`."""
        rows = _stacked({table: cells[scores.CELL_COLUMNS].reset_index() for table, cells in self.cells.items()})
        totals = rows[rows["condition"] == paper.TOTAL].assign(table=paper.SUMMARY_TABLE)
        return pd.concat([rows, totals], ignore_index=True)

    @cached_property
    def indices(self) -> pd.DataFrame:
        """Shaped as `paper_indices`."""
        by_act = self.anova.drop_duplicates(["table", "act"])
        r_squared = by_act.groupby("table")["r_squared"].mean()
        return self.totals("stable", "reciprocity").assign(sensitivity=r_squared.to_numpy())

    @cached_property
    def anova(self) -> pd.DataFrame:
        return _stacked({table: scores.anova(outcome.groups) for table, outcome in self.outcomes.items()})

    @property
    def relations(self) -> pd.DataFrame:
        """Table 9."""
        return self.totals("a_c", "a_b", "b_d", "a_earnings", "b_earnings")

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each table's distance from the paper's: see `scores.errors`."""
        found = {table: scores.errors(outcome.groups, table.number) for table, outcome in self.outcomes.items()}
        return _stacked({table: pd.DataFrame([row]) for table, row in found.items()})

    def totals(self, *columns: str) -> pd.DataFrame:
        return _stacked({table: cells.loc[[paper.TOTAL], list(columns)] for table, cells in self.cells.items()})


def replicate(study: ReplicationSettings | None = None) -> Replication:
    """Run the paper's seven models, by default in its own design."""
    study = study or ReplicationSettings()
    return Replication(study, {table: study.run(table.bots) for table in paper.TABLES})


def score_variant(variant: Variant, outcome: StudyResult) -> dict[str, object]:
    groups, cells = outcome.groups, scores.cells(outcome.groups)
    return {
        "variant": variant.title,
        "bots": variant.bots,
        **cells.loc[paper.TOTAL, [*paper.ACTS, "stable", "reciprocity", "exchange_share"]],
        "sensitivity": float(sensitivity(groups[paper.ACTS].to_numpy().T, groups["condition"].to_numpy())),
        "table": variant.table,
        "cell_error": variant.table and scores.cell_error(cells, variant.table),
        "paper": variant.paper,
    }


def _stacked(parts: dict[paper.Table, pd.DataFrame]) -> pd.DataFrame:
    keyed = {(table.number, table.model): part for table, part in parts.items()}
    return pd.concat(keyed, names=_KEY).reset_index(_KEY).reset_index(drop=True)
