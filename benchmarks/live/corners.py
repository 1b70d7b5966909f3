"""The rest of the live lab, at the usual size and at ten times it: bots' moves, exports, the monitor, old data."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from benchmarks.live.clients import play_lab
from exchangelab.live.lab import Lab
from exchangelab.live.play.group import Round
from exchangelab.live.play.records import Person
from exchangelab.live.preparation import SessionOptions, prepare
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from games.catalogue import APPS, make_game
from games.levels import Level
from games.rules import Terms
from games.trace import COMPLETED
from model_bots.players import Bot
from model_bots.registry import all_models
from model_bots.spec import Spec
from tests.live.harness import Server

_ROUNDS = 200


def seconds(job: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def bot_moves() -> Iterator[str]:
    for name in APPS:
        specs = [spec for spec in map(Spec, all_models().values()) if spec.suits(make_game(name), Level.CULTURAL)]
        times = {str(spec): _move_ms(spec, name) for spec in specs}
        for label, index in (("round 1", 0), ("round 500", 1), ("rebuilt at round 500 after a restart", 2)):
            slowest = max(times, key=lambda model: times[model][index])
            yield (
                f"A live move in {name}, {label}: {median(each[index] for each in times.values()):.2f} ms for the "
                f"median of {len(times)} models, {times[slowest][index]:.2f} ms for the slowest ({slowest})"
            )


def _move_ms(spec: Spec, name: str) -> list[float]:
    game, random = make_game(name), Random(0)
    history = [[random.randrange(game.n_actions) for _ in game.seats] for _ in range(499)]

    def after(rounds: int) -> Bot:
        bot = Bot(spec, Level.CULTURAL, 0, 0, 0)
        bot.begin_match(Terms(game), {}, ["x"] * len(game.seats))
        for actions in history[:rounds]:
            bot.learn(actions)
        return bot

    def move(rounds: int) -> float:
        bot = after(rounds)
        return seconds(lambda: bot.learn([bot.choose(), *history[0][1:]]))

    trials = [(move(0), move(499), seconds(after, 499)) for _ in range(3)]
    return [1000 * median(times) for times in zip(*trials, strict=True)]


def add_old_session(folder: Path, code: str, pairs: int) -> None:
    """A finished session of people who chose at random, written straight to the database."""
    lab, random = Lab(Store(Study(folder).database_url)), Random(code)
    config = {"app_sequence": [APPS["ipd"]], "rounds": _ROUNDS, "pacing": 0}
    lab.create(prepare(config, folder, code, SessionOptions(), lab.clock()))
    with lab.open(code) as session:
        for number in range(1, 2 * pairs + 1):
            person = session.people[number] = Person(number)
            session.admit(person, lab.clock())
            session.connect(person, lab.clock())
            session.tick(lab.clock())
        for group in list(session.running.values()):
            for number in range(1, _ROUNDS + 1):
                actions = (random.randrange(2), random.randrange(2))
                closed = Round(actions, actions, "hh", (random.randrange(9999), 900), lab.clock())
                session.changes.rounds.append((group.number, number, closed))
            group.played, group.ending = _ROUNDS, COMPLETED
            session.settle(group, lab.clock())
    lab.store.close()


def old_data(folder: Path, empty_rate: float) -> Iterator[str]:
    server, stored = Server(folder), 0
    for sessions in (1, 10):
        for number in range(stored, sessions):
            add_old_session(folder, f"old{number}", pairs=250)
        stored = sessions
        for ending in ("csv", "parquet"):
            command = [sys.executable, "-m", "exchangelab", "export", str(folder), "--out", str(folder / f"t.{ending}")]
            taken = seconds(subprocess.run, command, check=True, capture_output=True)
            yield f"`export` of {sessions * 250 * 2 * _ROUNDS:,} rows to {ending}: {taken:.1f} s"

    add_old_session(folder, "usual", pairs=25)
    with server, ThreadPoolExecutor(1) as thread:
        admin = server.admin()
        for code, people in (("usual", 50), ("old0", 500)):
            address = f"{server.url}/lab/admin/session/{code}"
            first, *later = (1000 * seconds(admin.get, address) for _ in range(6))
            yield f"Monitor of {people} people: {first:.0f} ms at first, then {median(later):.0f} ms"
        rate = play_lab(server, "ipd", 40, 300).rate
        yield f"Rounds a second beside a million stored rows: {rate:.0f} ({rate / empty_rate:.2f} of that with none)"

        def download() -> None:
            time.sleep(2)  # Until the players are in their game
            with admin.get(f"{server.url}/lab/admin/export/trace.csv", stream=True) as response:
                for _ in response.iter_content(2**20):
                    pass

        downloading = thread.submit(download)
        run = play_lab(server, "ipd", 40, 60, think=0.2)
        downloading.result()
        yield (
            f"Results while the admin downloads those rows: 95% within {run.delay_ms(95):.0f} ms, "
            f"all within {run.delay_ms(100):.0f} ms"
        )
