"""The replication report's figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.replication import paper, scores
from analysis.replication.tables import Replication
from analysis.reporting import COLOURS, GREY, INK, Report, colour, legend
from games.catalogue import make_game
from games.network import CONDITIONS, NETWORK
from games.rules import Game

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACT_TITLES = {act: f"{act[:-2].capitalize()} {act[-1].upper()}" for act in paper.ACTS}
# Rewards in blues, punishments in oranges; B light, C dark.
_ACT_COLOURS = dict(zip(paper.ACTS, (COLOURS[5], COLOURS[4], COLOURS[0], COLOURS[1]), strict=True))
_CORNERS = {"A": (-1, 1), "B": (1, 1), "C": (-1, -1), "D": (1, -1)}
_SMOOTHING = 10


def draw_payoffs(report: Report) -> None:
    caption = (
        "The eight conditions, as the paper's Figure 1. Beside each arrow is what its sender can give (+) or take (−). "
        "RH and RL are A's high and low reward power over B, PH and PL its punishment power, and op and sa say whether "
        "the two lie in opposite directions or the same. The amounts are derived: see Methods."
    )
    with report.figure("payoffs", caption, panels=len(CONDITIONS), columns=4, height=2.25) as axes:
        for axis, condition in zip(axes, CONDITIONS, strict=True):
            _draw_network(axis, make_game(NETWORK, condition=condition))


def _draw_network(axis: "Axes", game: Game) -> None:
    links = [(giver, receiver) for giver, others in enumerate(game.neighbours) for receiver in others]
    for link in links:
        reward, punishment = game.amounts(*link)
        start, end = (np.array(_CORNERS[game.seats[seat]], dtype=float) for seat in link)
        along = (end - start) / 2
        left = np.array([-along[1], along[0]])
        tail = start + 0.32 * along + 0.08 * left
        axis.arrow(*tail, *(1.36 * along), head_width=0.09, length_includes_head=True, color=GREY, linewidth=0.8)
        is_horizontal = along[0] != 0
        separator = " " if is_horizontal else "\n"
        text = f"+{reward:g}{separator}−{punishment:g}"
        x, y = (start + end) / 2 + (0.26 if is_horizontal else 0.33) * left
        axis.text(x, y, text, ha="center", va="center", fontsize=8.5)
    for seat, (x, y) in _CORNERS.items():
        axis.plot(x, y, "o", markersize=18, color=COLOURS[0 if seat == "A" else -1])
        axis.text(x, y, seat, ha="center", va="center_baseline", color="white", weight="bold")
    axis.set(xlim=(-1.6, 1.6), ylim=(-1.55, 1.5), aspect="equal")
    axis.set_title(game.condition, loc="center")
    axis.set_axis_off()


def draw_agreement(report: Report, result: Replication, readings: dict[str, pd.DataFrame] | None = None) -> None:
    """The seven tables, or these readings of Table 4."""
    panels = [(f"Table {table.number}", table.number, cells) for table, cells in result.cells.items()]
    name, caption = "agreement", "Our cells against the paper's: one point for each act in each condition."
    if readings:
        panels = [(title, 4, cells) for title, cells in readings.items()]
        name, caption = "readings", "The cells of each reading against those of the paper's Table 4."
    caption += " A perfect replication would lie on the diagonal."
    columns = min(4, len(panels))
    with report.figure(name, caption, panels=len(panels), columns=columns, height=9.2 / columns, sharey=True) as axes:
        for axis, (title, number, cells) in zip(axes, panels, strict=True):
            axis.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
            theirs, ours = (table.drop(paper.TOTAL) for table in (scores.paper_cells(number), cells))
            for act, shade in _ACT_COLOURS.items():
                marker = "o" if act.startswith("reward") else "^"
                axis.plot(theirs[act], ours[act], marker, color=shade, alpha=0.85, label=ACT_TITLES[act])
            axis.set(title=title, xlabel="Paper", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        for axis in axes[::columns]:
            axis.set_ylabel("Ours")
        legend(axes)


def draw_examples(report: Report, result: Replication) -> None:
    caption = (
        f"Seat A in one group of each model, as the paper's Figures 2 to 8. Each is the first group of "
        f"{CONDITIONS[0]}. Bands are the four acts' probabilities or, where marked †, their shares of the "
        f"last {_SMOOTHING} rounds. Scoring starts at the dotted line."
    )
    with report.figure("examples", caption, panels=len(result.outcomes), columns=2, height=1.7, sharey=True) as axes:
        for axis, (table, outcome) in zip(axes, result.outcomes.items(), strict=True):
            shares = outcome.example if outcome.internal else outcome.example.rolling(_SMOOTHING, 1).mean()
            order = sorted(paper.ACTS, reverse=True)
            axis.stackplot(
                shares.index,
                shares[order].T,
                colors=[_ACT_COLOURS[act] for act in order],
                labels=[ACT_TITLES[act] for act in order],
                linewidth=0,
            )
            axis.axvline(result.study.rounds - result.study.window, color=INK, linestyle=":", linewidth=1)
            axis.set(title=table.title if outcome.internal else f"{table.title} †", xlim=(0, len(shares)), ylim=(0, 1))
        for axis in axes[-2:]:
            axis.set_xlabel("Round")
        legend(axes)


def draw_levels(report: Report, curves: pd.DataFrame, caption: str) -> None:
    titles = {"assumed": "ibl_hsi: the order is assumed", "proposed": "Each level's preset, mechanisms on"}
    with report.figure("ibl_levels", caption, panels=2, height=3.6, sharey=True) as axes:
        for axis, (family, title) in zip(axes, titles.items(), strict=True):
            arms = curves[curves["family"] == family].groupby("arm", sort=False)
            for number, (arm, curve) in enumerate(arms):
                blocks = curve.groupby((curve["round"] - 1) // 5)[["round", "cooperation"]].mean()
                dashes = "--" if arm.endswith("out-group") else "-"
                axis.plot(blocks["round"], blocks["cooperation"], dashes, color=colour(min(number, 4)), label=arm)
            axis.set(title=title, xlabel="Round", ylim=(0, 1))
        axes[0].set_ylabel("Cooperation")
        legend(axes, columns=3)
