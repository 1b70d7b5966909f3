"""Whether anyone waits for others' bots: beside models that misbehave, and after a restart late in a game."""

import asyncio
import json
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.live.clients import Run, play_lab
from benchmarks.live.sessions import Participant, keep_choosing, seated
from exchangelab.live.exports import export
from exchangelab.live.store import ROUND_COLUMNS
from exchangelab.live.study import Study
from tests.agents import unruly
from tests.live.harness import Server

FAULTS, SEATS_A_FAULT, GOOD_ROUNDS = ("sleep", "spin", "hang", "crash"), 12, 13
BYSTANDERS, THINK_SECONDS, ROUNDS = 40, 0.5, 40
LATE_GROUPS, LATE_ROUND = 200, 490


def beside_unruly_models(folder: Path) -> Iterator[str]:
    server = Server(folder)
    shutil.copy(unruly.__file__, folder / "models")
    faults = {fault: {"seats": f"human,unruly(fault={fault},after={GOOD_ROUNDS})"} for fault in FAULTS}
    settings = {"vary": {"fault": faults}, "dropout": "wait", "choice_seconds": 3, "return_seconds": 0}

    def bystanders() -> Run:
        return play_lab(server, "ipd", BYSTANDERS, ROUNDS, THINK_SECONDS)

    async def together(people: list[Participant]) -> Run:
        others = asyncio.gather(*(keep_choosing(each.url, 1000, think=0.1) for each in people))
        run = await asyncio.to_thread(bystanders)
        began = time.perf_counter()
        server.process.send_signal(signal.SIGINT)
        await asyncio.to_thread(server.process.wait, 60)
        stopping.append(time.perf_counter() - began)
        await others
        return run

    stopping: list[float] = []
    with server:
        alone = bystanders()
    people = seated(server, "unruly", "ipd", len(FAULTS) * SEATS_A_FAULT, GOOD_ROUNDS, **settings)
    with server:
        beside = asyncio.run(together(people))
    stood_in = export(folder, session="unruly").query("controller == 'timeout'")["factor_fault"].value_counts()
    yield (
        f"Beside {SEATS_A_FAULT} seats each of models that {', '.join(FAULTS)}: 95% of another session's results "
        f"arrive within {beside.delay_ms(95):.0f} ms ({alone.delay_ms(95):.0f} ms alone), "
        f"all within {beside.delay_ms(100):.0f} ms"
    )
    yield f"  its mean response time: {_response_ms(folder, beside):.0f} ms ({_response_ms(folder, alone):.0f} alone)"
    yield f"  moves by stand-ins: {stood_in.to_dict()}; Ctrl+C stops the server in {stopping[0]:.1f} s"


def _response_ms(folder: Path, run: Run) -> float:
    """As stored. The first round includes the wait for all clients to connect."""
    with closing(Study(folder).existing_store()) as store, store.rounds(run.code, range(BYSTANDERS)) as rows:
        rounds = [dict(zip(ROUND_COLUMNS, row, strict=True)) for row in rows]
    return float(np.mean([json.loads(each["response_ms"]) for each in rounds if each["round"] > 1]))


def late_restart(folder: Path) -> Iterator[str]:
    server = Server(folder)
    seats = "human,ibl_hsi,ibl_hsi,ibl_hsi"
    late = seated(server, "late", "network", LATE_GROUPS, LATE_ROUND, seats=seats, dropout="wait")
    other = seated(server, "other", "ipd", BYSTANDERS, 5, dropout="wait")

    async def come_back() -> list[list[float]]:
        return await asyncio.gather(*(keep_choosing(each.url, 3, THINK_SECONDS) for each in other + late))

    with server:
        waits = np.array(asyncio.run(come_back()))
    for name, own in (("another session's", waits[: len(other)]), ("their", waits[len(other) :])):
        yield (
            f"A restart with {3 * LATE_GROUPS} IBL bots at round {LATE_ROUND}: {name} people wait at most "
            f"{own[:, 0].max():.2f} s for their screen, and {own[:, 1:].max():.2f} s for a result"
        )


def measure(folder: Path) -> Iterator[str]:
    yield from beside_unruly_models(folder / "unruly")
    yield from late_restart(folder / "late")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for line in measure(Path(scratch)):
            print(line, flush=True)
