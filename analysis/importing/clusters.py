"""Clusters of people who met, directly or through others."""

import numpy as np
import pandas as pd

from analysis.importing.columns import (
    any_within,
    choose,
    combined,
    first_rows,
    key,
    labelled,
)
from games.arrays import Ints


def components(size: int, sources: Ints, targets: Ints) -> Ints:
    """Number the connected parts of a graph, for each of its nodes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(sources), dtype=bool), (sources, targets)), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def find_clusters(moves: pd.DataFrame, notes: list[str]) -> pd.Categorical:
    """Connected components, in which people are linked by a shared match or by a cluster that the data states."""
    people, matches = key(moves["participant"]), key(moves["session"], moves["group"], moves["match"])
    first = first_rows(key(people, matches, moves["cluster"]))
    seats = moves[["participant", "cluster"]].take(first)
    person, match, stated = people[first], matches[first], key(seats["cluster"])
    has_cluster = (seats["cluster"] != "").to_numpy()
    n_people, n_matches = person.max() + 1, match.max() + 1
    size = n_people + n_matches + stated.max() + 1
    sources = np.concatenate([person, person[has_cluster]])
    targets = np.concatenate([n_people + match, n_people + n_matches + stated[has_cluster]])
    component = key(components(size, sources, targets)[person])

    # A cluster keeps the name that it was given, or else takes its first member's.
    order = np.lexsort((person, stated, ~has_cluster))
    first_member = order[first_rows(component[order])]
    names = choose(has_cluster, seats["cluster"], combined("with {}", seats["participant"])).take(first_member)
    if any_within(component, has_cluster & (stated != stated[first_member][component])).any():
        notes.append("Clusters whose members met each other were merged.")
    of_person = np.empty(n_people, dtype=np.int64)
    of_person[person] = component
    return labelled(of_person[people], names)
