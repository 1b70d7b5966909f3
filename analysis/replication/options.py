"""The variants that the paper names but does not tabulate."""

from typing import NamedTuple


class Variant(NamedTuple):
    title: str
    bots: str
    # The table that it is a rival reading of, if any, and what the paper's prose says of it.
    table: int | None = None
    paper: str = ""


def _reinforced_by(title: str, definition: str) -> Variant:
    bots = f"avoid_punishment(theta=0.1,reinforcement={definition})"
    return Variant(f"Reinforced by {title}", bots, 1, "as Table 1")


_ATTENTION = "stable ≈ .50, reciprocity ≈ .35"
READINGS = (
    Variant("Printed 6-7", "satisfaction_balance(equations=instantaneous)", 4),
    Variant("Printed 3-5", "satisfaction_balance(equations=long_run)", 4),
)
OPTIONS = (
    _reinforced_by("a gain", "gain"),
    _reinforced_by("more than last round", "improvement"),
    _reinforced_by("more than the target", "above_target"),
    _reinforced_by("no less than the target", "not_below_target"),
    _reinforced_by("a gain; 0 is neutral", "three_way"),
    Variant("Attend to who has given most", "sb_attend_target(attention=most_given)", None, _ATTENTION),
    Variant("Attend to who can give most", "sb_attend_target(attention=most_able)", None, _ATTENTION),
    Variant("Identity that switches its standard", "identity(standard=switching)", 2, "stable .59, reciprocity .50"),
    Variant("Identity learning that only weakens", "identity_learning(strengthen=0)", 7, "stable .97"),
    Variant("Automaton with an even mix", "automaton"),
    Variant("Automaton with a fixed sequence", "automaton(order=sequence)"),
    Variant(
        "Table 4's A and B, programmed C and D",
        "satisfaction_balance,satisfaction_balance,reciprocator,reciprocator",
    ),
)
