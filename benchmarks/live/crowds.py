"""How soon results arrive in one large session, and in designs that cost the server more than plain pairs do."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.live.clients import SEATS, Run
from benchmarks.live.sessions import play_out, seated
from tests.agents import unruly
from tests.live.harness import Server

CROWD, THINK_SECONDS, ROUNDS = 2000, 2, 10
USUAL_PEOPLE = 40


def costly_designs(people: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each has six rounds in all."""
    ten_seats = {"network": "complete:10", "payoffs": "2", "acts": 3, "may_pass": True, "execution_noise": 0.1}
    pools = {"pool": min(people // 2, 100), "rematching": "random", "break_seconds": 0}
    return {
        "ten seats with three targets and noise, half of them `typical`": (
            "network",
            ten_seats | {"rounds": 6, "seats": ["human", "typical"] * 5},
        ),
        "random rematching in pools of up to 200": ("ipd", pools | {"rounds": 2, "matches": 3}),
        "each opposite an agent that answers at once": ("ipd", {"rounds": 6, "seats": "human,echo"}),
    }


def play(folder: Path, game: str, people: int, **settings: Any) -> Run:
    with TemporaryDirectory(dir=folder) as scratch:
        server = Server(Path(scratch, "study"))
        shutil.copy(unruly.__file__, server.folder / "models")
        participants = seated(server, "crowd", game, people, **settings)
        with server:
            return play_out(server, "crowd", participants, THINK_SECONDS)


def measure(folder: Path) -> Iterator[str]:
    for game in SEATS:
        run = play(folder, game, CROWD, rounds=ROUNDS)
        yield f"{CROWD:,} people in one session of {game}, thinking {THINK_SECONDS} s a round: {_delays(run)}"
    for people in (USUAL_PEOPLE, 10 * USUAL_PEOPLE):
        for name, (game, settings) in costly_designs(people).items():
            run = play(folder, game, people, **settings)
            yield f"{people} people, {name}: {_delays(run)}"


def _delays(run: Run) -> str:
    return f"95% of results arrive within {run.delay_ms(95):.0f} ms, all within {run.delay_ms(100):.0f} ms"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for line in measure(Path(scratch)):
            print(line, flush=True)
