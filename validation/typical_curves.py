"""People beside `typical` bots. `python -m validation.typical_curves DATA` redraws docs/images/typical.png."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.pilot import pilot
from analysis.pilot.forecast import interval
from analysis.reporting.style import COLOURS, GREY, INK, legend, styled_figure
from analysis.typical.dilemma import Experiments, error_of
from model_bots.play_trace import play_trace

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "typical.png"
COLUMNS = ["participant", "match", "round", "cooperated"]


def moves_in(trace):
    return trace.assign(cooperated=trace["intended"] == "C")[COLUMNS]


def people_and_bots(forecast):
    people = pd.concat([session.moves[COLUMNS] for session in forecast.sessions])
    return people, pd.concat([moves_in(play_trace(play)) for play in forecast.plays])


def fixed_pairs(**bots):
    return moves_in(pilot("ipd", payoffs="4,3,1,0", rounds=100, groups=5000, seed=1, **bots))


def by_quarter(moves):
    return moves.groupby((moves["round"] - 1) // 25)["cooperated"].mean().to_numpy()


def openings(moves):
    """Cooperation in first rounds, in each fifth of a person's matches."""
    first = moves[moves["round"] == 1]
    last_match = first.groupby("participant", observed=True)["match"].transform("max")
    return first.groupby(5 * (first["match"] - 1) // last_match)["cooperated"].mean().to_numpy()


def by_round(moves, matches):
    return moves[moves["match"].isin(matches)].groupby("round")["cooperated"].mean().to_numpy()


def spread(moves):
    """The SD of cooperation between people."""
    return moves.groupby("participant", observed=True)["cooperated"].mean().std()


def spread_ratio(forecast):
    """The spread between the bots of a session, over that between its people."""
    people, bots = [], []
    for session, play in zip(forecast.sessions, forecast.plays, strict=True):
        trace = play_trace(play)
        people.append(spread(session.moves))
        bots.append(moves_in(trace).groupby(trace["cluster"], observed=True).apply(spread).mean())
    return np.mean(bots) / np.mean(people)


def session_intervals(left_out):
    """A row for each real session. Neither its bots nor their allowance for error have seen its treatment."""
    rows = []
    for name, forecast in left_out.items():
        error = error_of([other for other in left_out.values() if other is not forecast])
        for session, rates in zip(forecast.sessions, forecast.rates, strict=True):
            rows.append((name, session.cooperation, *interval(rates, error)))
    return pd.DataFrame(rows, columns=["treatment", "people", "low", "high"])


def _draw_pair(axis, curves, colour, label):
    for curve, dashes in zip(curves, ("-", "--"), strict=True):
        axis.plot(np.arange(len(curve)) + 1, curve, dashes, color=colour)
    axis.annotate(label, (len(curves[0]), curves[0][-1]), (4, 0), textcoords="offset points", color=colour, va="center")


def draw(experiments):
    left_out = dict(sorted(experiments.left_out.items()))
    moves = {name: people_and_bots(forecast) for name, forecast in left_out.items()}
    with styled_figure(8.4, 8.6) as figure:
        axes = figure.subplot_mosaic("aaa;bcd;efg", sharey=True)
        sessions = session_intervals(left_out)
        for place, (name, rows) in enumerate(sessions.groupby("treatment")):
            places = place + 0.18 * (np.arange(len(rows)) - 1)
            axes["a"].vlines(places, rows["low"], rows["high"], color=GREY, label="90% interval")
            axes["a"].plot(places, rows["people"], "o", color=INK, label="A session of people")
            axes["a"].hlines(left_out[name].expected, place - 0.3, place + 0.3, color=COLOURS[1], label="Forecast")
        axes["a"].set_xticks(range(len(left_out)), list(left_out))
        axes["a"].set(title="Sessions, each treatment left out", ylim=(0, 1))

        panels = {"b": ("D50", "Openings, continuation .5"), "c": ("D75", "Openings, continuation .75")}
        panels["d"] = (("D4", "D8", "E"), "Openings, known end")
        for panel, (prefix, title) in panels.items():
            for colour, name in zip(COLOURS, [name for name in moves if name.startswith(prefix)], strict=False):
                _draw_pair(axes[panel], [openings(each) for each in moves[name]], colour, name[-3:])
            axes[panel].set(title=title, xlabel="Fifth of the matches", xticks=range(1, 6), xlim=(0.8, 5.8))
        for panel, name in (("e", "E8"), ("f", "D8")):
            for colour, first in zip(COLOURS, (1, 21), strict=False):
                curves = [by_round(each, range(first, first + 10)) for each in moves[name]]
                _draw_pair(axes[panel], curves, colour, "")
                axes[panel].text(1, 0.13 - first / 250, f"Matches {first}-{first + 9}", color=colour)
            axes[panel].set(title=f"The end of a match, {name}", xlabel="Round", xticks=range(1, 9))
        pairs = moves_in(experiments.traces["fixed pairs"]), fixed_pairs(bots="typical")
        _draw_pair(axes["g"], [by_quarter(each) for each in pairs], COLOURS[0], "")
        axes["g"].set(title="Fixed pairs, not left out", xlabel="Quarter of 100 rounds", xticks=range(1, 5))
        axes["g"].plot([], [], "-", color=INK, label="People")
        axes["g"].plot([], [], "--", color=INK, label="Bots")
        for panel in "abe":
            axes[panel].set_ylabel("Cooperation")
        legend(list(axes.values()), columns=5)
        figure.savefig(FIGURE, dpi=110)


if __name__ == "__main__":
    draw(Experiments(Path(sys.argv[1])))
