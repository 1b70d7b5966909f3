"""From a trace to the observations of a treatment test: each scored move, with its treatments and its cluster."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.behaviour.rounds import Rounds
from analysis.effects.factors import NOT_APPLICABLE, factors_of, is_explained, labels_of
from analysis.effects.lengths import DrawnLengths, shared_draws
from analysis.effects.options import EffectOptions, Window
from analysis.effects.outcomes import Conduct, Outcome
from analysis.effects.questions import PLANNED, TIME
from analysis.importing import check_covariate
from analysis.importing.columns import first_rows, key
from games.arrays import Bools, Floats, Ints
from games.errors import InputError, unknown
from games.levels import Level
from games.trace import BOT, FACTOR, UNRECORDED

_MOST_CATEGORIES = 50
_BY_IDENTITY = {"in_group", "out_group"}


@dataclass(frozen=True)
class Observations:
    """Tables and arrays have one entry for each scored move."""

    rows: pd.DataFrame
    labels: pd.DataFrame  # The factors, the condition and time
    assigned: list[str]
    observed: list[str]
    cluster: pd.Series
    covariates: pd.DataFrame  # Columns are (name, value, reference)
    order: Ints | None  # The place of the move's block, where people meet treatments one after another
    draws: DrawnLengths | None
    conduct: Conduct
    notes: list[str]

    @classmethod
    def of(cls, trace: pd.DataFrame, scored: pd.Series, options: EffectOptions) -> "Observations":
        rounds = Rounds.of(trace, scored & (trace["practice"] == 0))
        everything = rounds.rows
        factors = _factors(everything[rounds.scored], options)
        counted = rounds.scored.copy()
        counted[counted] = _inside(options.window, everything, counted, factors)
        if not counted.any():
            raise InputError(f"No scored move is {options.window}.")
        # One path through all the rows, player after player, needs no padding.
        path = np.argsort(key(everything["participant"]), kind="stable")
        kept = path[counted[path]]
        rows = everything.take(kept)

        factors = factors.loc[rows.index].apply(lambda column: column.cat.remove_unused_categories())
        labels = factors.loc[:, factors.nunique() > 1]
        assigned = list(labels)
        found = {} if options.factors else _observed_factors(rounds, kept)
        for name, column in found.items():
            if name not in labels and not is_explained(labels.assign(**{name: column}), name, list(labels)):
                labels[name] = column
        observed = [name for name in labels if name not in assigned]
        if "condition" not in labels:  # Planned contrasts can name its values.
            labels["condition"] = labels_of(rows["condition"])
        block = key(rows["cluster"], *(labels[name] for name in assigned))
        if assigned:
            labels[TIME] = _halves(rows, block)

        notes: list[str] = []
        draws = shared_draws(everything)
        return cls(
            rows,
            labels,
            assigned,
            observed,
            _clusters(rows, options),
            _covariates(rows, options, notes),
            _order(rows, block),
            draws and DrawnLengths(draws.number[kept], draws.alike[kept]),
            _conduct(replace(rounds, scored=counted), path),
            notes,
        )

    def measure(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """Each move's total and count."""
        counted = self.conduct.moves.counted
        totals, counts = outcome.tally(self.conduct)
        return totals[counted], counts[counted]

    @cached_property
    def session(self) -> Ints:
        """A pilot plays each arm as a session, but nothing but its treatments sets one apart from another."""
        simulated = ((self.rows["controller"] == BOT) & (self.rows["time"] == "")).all() and not self.draws
        return np.zeros(len(self.rows), dtype=int) if simulated else key(self.rows["session"])

    @cached_property
    def kind(self) -> Ints:
        """Numbers the sets of moves that no test tells apart."""
        columns = [self.rows["cluster"], self.rows["session"], *(column for _, column in self.labels.items())]
        columns += [pd.factorize(column)[0] for _, column in self.covariates.items()]
        if self.draws:
            columns.append(self.draws.alike.astype(int))
        return key(*columns)


def tested_factors(rows: pd.DataFrame) -> pd.DataFrame:
    """The design's factors, under the names that results give them."""
    factors = _with_short_names(factors_of(rows))
    by_identity = "matching" in factors and set(factors["matching"].cat.categories) - {NOT_APPLICABLE} == _BY_IDENTITY
    return factors.rename(columns={"matching": "identity"}) if by_identity and "identity" not in factors else factors


def _with_short_names(factors: pd.DataFrame) -> pd.DataFrame:
    """Without the prefix, unless the name would then clash."""
    taken = {*factors, TIME, PLANNED}
    return factors.rename(
        columns=lambda name: name if name.removeprefix(FACTOR) in taken else name.removeprefix(FACTOR)
    )


def _column(name: str, rows: pd.DataFrame, options: EffectOptions, kind: str) -> pd.Series:
    """From the table of people, or else from the trace."""
    people = options.people
    headers = [] if people is None else [each for each in people if each.casefold() == name.casefold()]
    if people is not None and headers and name not in ("session", "cluster"):
        ids = rows["participant"].astype("str")
        if not ids.isin(people.index).any():
            raise InputError(
                f"No participant in the data is in the table of people: the data have ids like {ids.iloc[0]!r}, and "
                f"the table like {people.index[0]!r}."
            )
        column = people[name if name in headers else headers[0]]
        if not pd.api.types.is_numeric_dtype(column):  # Typed answers that differ in case alone are one answer.
            column = column.groupby(column.str.casefold()).transform("first")
        return column.reindex(ids).set_axis(rows.index)
    for column in (FACTOR + name, name):
        if column in rows:
            return rows[column]
    raise unknown(kind, name, dict.fromkeys([*(() if people is None else people), *rows]))


def _factors(rows: pd.DataFrame, options: EffectOptions) -> pd.DataFrame:
    if not options.factors:
        return tested_factors(rows)
    columns = [labels_of(_column(name, rows, options, "factor")) for name in options.factors]
    for name, column in zip(options.factors, columns, strict=True):
        if not 2 <= (count := column.nunique()) <= _MOST_CATEGORIES:
            raise InputError(f"A factor needs from 2 to {_MOST_CATEGORIES} values, but {name} has {count:,}.")
    return _with_short_names(pd.DataFrame({FACTOR + str(each.name).removeprefix(FACTOR): each for each in columns}))


def _inside(window: Window, everything: pd.DataFrame, scored: Bools, factors: pd.DataFrame) -> Bools:
    rows = everything[scored]
    inside = (rows["match"] >= (window.from_match or 0)) & (rows["round"] >= (window.from_round or 0))
    if window.last_matches:
        block = key(rows["cluster"], *(column for _, column in factors.items()))
        inside &= rows["match"].groupby(block).rank(method="dense", ascending=False) <= window.last_matches
    if window.last_rounds:
        length = everything.groupby(["session", "group", "match"], observed=True)["round"].transform("max")
        inside &= rows["round"] > length[scored] - window.last_rounds
    return inside.to_numpy()


def _observed_factors(rounds: Rounds, kept: Ints) -> dict[str, pd.Series]:
    """What differs between moves without having been assigned."""
    everything, others = rounds.rows, rounds.neighbour_rows[:, kept]
    linked = others != kept

    def among(flags: Bools, applies: Bools, none_some_all: list[str]) -> pd.Series:
        codes = np.add((flags & linked).any(axis=0), (flags | ~linked).all(axis=0), dtype=np.int8)
        values = pd.Categorical.from_codes(np.where(applies, codes, 3), [*none_some_all, NOT_APPLICABLE])
        return pd.Series(values, index=kept)

    identity, occupant = key(everything["identity"]), everything["occupant"]
    # Where seats differ in their number of neighbours, the mix of identities would stand for the seat.
    shown = (everything["level"] == str(Level.CULTURAL)).to_numpy()[kept] & linked.all()
    recorded = (occupant != UNRECORDED).to_numpy()[others].all(axis=0)
    factors = {
        "identity": among(identity[others] == identity[kept], shown, ["out_group", "mixed", "in_group"]),
        "partner": among((occupant == BOT).to_numpy()[others], recorded, ["human", "mixed", "bot"]),
        "player": labels_of(occupant.take(kept)),
    }
    return {name: column for name, column in factors.items() if column[column != NOT_APPLICABLE].nunique() > 1}


def _halves(rows: pd.DataFrame, block: Ints) -> pd.Series:
    """The first or the second half of a cluster's matches in a treatment, or of its rounds if there is one match."""

    def ends(column: pd.Series) -> tuple[pd.Series, pd.Series]:
        return column.groupby(block).transform("min"), column.groupby(block).transform("max")

    first_match, last_match = ends(rows["match"])
    first_round, last_round = ends(rows["round"])
    by_match = 2 * rows["match"] > first_match + last_match
    by_round = 2 * rows["round"] > first_round + last_round
    late = by_match.where(last_match > first_match, by_round)
    return pd.Series(pd.Categorical.from_codes(late.astype(int), ["early", "late"]), index=rows.index)


def _order(rows: pd.DataFrame, block: Ints) -> Ints | None:
    if is_explained(pd.DataFrame({"block": block, "participant": rows["participant"]}), "block", ["participant"]):
        return None
    spans = rows["match"].groupby(block).agg(["min", "max"]).assign(cluster=key(rows["cluster"])[first_rows(block)])
    spans = spans.drop_duplicates().sort_values(["cluster", "min"])
    if (spans["min"] <= spans.groupby("cluster")["max"].shift()).any():
        return None  # The treatments are mixed together, and not in blocks.
    first = rows["match"].groupby(block).transform("min")
    return first.groupby(key(rows["cluster"])).rank(method="dense").to_numpy(dtype=int) - 1


def _clusters(rows: pd.DataFrame, options: EffectOptions) -> pd.Series:
    if options.cluster == "cluster":
        return rows["cluster"].astype("category")
    chosen = labels_of(_column(options.cluster, rows, options, "column to cluster on:"))
    if not is_explained(pd.DataFrame({"chosen": chosen, "met": rows["cluster"]}), "chosen", ["met"]):
        raise InputError(
            f"Clustering on {options.cluster} would part people who met, and make the errors too small. Leave "
            "--cluster out, or name something that holds whole clusters, such as session."
        )
    return chosen


def _covariates(rows: pd.DataFrame, options: EffectOptions, notes: list[str]) -> pd.DataFrame:
    """Missing values get a column of their own, so that nobody is left out of a randomised comparison."""
    columns: dict[tuple[str, str, str], pd.Series] = {}
    for name in options.covariates:
        column = _column(name, rows, options, "covariate")
        check_covariate(name, column)
        if pd.api.types.is_numeric_dtype(column):
            missing = ~np.isfinite(column.astype(float))
            values = {(name, "+1", ""): column.mask(missing, column[~missing].mean())}
        else:
            labels = labels_of(column)
            missing = labels == NOT_APPLICABLE
            known = [value for value in labels.cat.categories if value != NOT_APPLICABLE]
            if len(known) > _MOST_CATEGORIES:
                raise InputError(
                    f"The covariate {name} is text with {len(known):,} values, such as {known[-1]!r}; the limit is "
                    f"{_MOST_CATEGORIES}."
                )
            values = {(name, value, known[0]): labels == value for value in known[1:]}
        if column[~missing].nunique() < 2:
            raise InputError(f"The covariate {name} does not vary among the scored players. Leave it out.")
        if missing.any():
            values[name, "missing", "known"] = missing
            people = rows["participant"][missing].unique()
            notes.append(
                f"{name} is missing for {len(people):,} of the players, such as {people[0]}. They stay in, with a "
                "term of their own."
            )
        columns |= values
    return pd.DataFrame(columns, index=rows.index, dtype=float)


def _conduct(rounds: Rounds, path: Ints) -> Conduct:
    rows, steps = rounds.rows, path[:, None]
    # Groups that were assigned but not shown are the control for those that were.
    identity, others = key(rows["identity"]), rounds.neighbour_rows
    named = (rows["identity"] != "").to_numpy()
    in_group = (identity[others] == identity) & (others != np.arange(len(rows)))
    moves = replace(rounds.moves(steps), in_group=in_group[:, steps])
    return Conduct(moves, (named & named[others].all(axis=0))[steps])
