"""The live lab beside two plain oTree apps, in one run on loopback. It takes a few minutes."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.live import corners, crowds, unruly
from benchmarks.live.clients import SEATS, play_lab, play_live_page, play_page_each_round
from benchmarks.live.screen import click_to_paint_ms
from exchangelab.live.exports import export
from tests.live.harness import Server

CLIENTS, CROWD, THINK_SECONDS, CROWD_ROUNDS = 40, 400, 2, 10


def measure(folder: Path) -> Iterator[str]:
    shutil.copytree(Path(__file__).parent / "peers", folder / "peers")
    (folder / "peers" / "_static").mkdir()
    with Server(folder / "study") as lab, Server(folder / "peers", ["otree", "prodserver"]) as peer:
        # Taking turns spreads any drift in the machine over both.
        turns = [
            (play_lab(lab, "ipd", CLIENTS, 300).rate, play_live_page(peer, "ipd", CLIENTS, 30).rate) for _ in range(3)
        ]
        ours, live_page = map(median, zip(*turns, strict=True))
        each_round = play_page_each_round(peer, CLIENTS).rate
        yield f"Rounds a second, {CLIENTS} clients in pairs, each choice durable: {ours:.0f}"
        yield f"  a minimal live page: {live_page:.0f}, ratio {ours / live_page:.1f}"
        yield f"  a page each round: {each_round:.1f}, ratio {ours / each_round:.0f}"

        for game in SEATS:
            with ThreadPoolExecutor(1) as thread:
                browser = thread.submit(_watch, lab, game)
                run = play_lab(lab, game, CROWD, CROWD_ROUNDS, THINK_SECONDS)
            lost = CROWD * CROWD_ROUNDS - len(export(lab.folder, session=run.code))
            usual, other = run.delay_ms(95), play_live_page(peer, game, CROWD, CROWD_ROUNDS, THINK_SECONDS).delay_ms(95)
            yield (
                f"{CROWD} participants in {game}, thinking {THINK_SECONDS} s a round: 95% of results arrive within "
                f"{usual:.1f} ms, all within {run.delay_ms(100):.0f} ms; {lost} choices lost"
            )
            yield f"  click to paint, in Chromium among them: 95% within {np.percentile(browser.result(), 95):.0f} ms"
            yield f"  the live page: 95% within {other:.0f} ms, ratio {other / usual:.0f}"
    yield from crowds.measure(folder)
    yield from unruly.measure(folder)
    yield from corners.bot_moves()
    yield from corners.old_data(folder / "old", ours)


def _watch(lab: Server, game: str) -> list[float]:
    time.sleep(4)  # Until the crowd is in its game
    return click_to_paint_ms(lab, game)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for line in measure(Path(scratch)):
            print(line, flush=True)
