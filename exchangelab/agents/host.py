"""A process in which a program answers requests. It is ended if it hangs or grows too large, and started again."""

import itertools
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import IO, Any, Protocol

import psutil

from exchangelab.agents import worker
from model_bots.agent import CRASHED, LATE, Reply

_WATCH_SECONDS = 0.05
# After twice its time and this much more, a request counts as hung. Until then a late reply can still be recorded.
_GRACE_SECONDS = 5


class Program(Protocol):
    """It is pickled into the process, where its methods run."""

    @property
    def is_own(self) -> bool:
        """Whether it runs a researcher's code."""

    def warm_up(self) -> None: ...

    def note(self, request: Any) -> None:
        """Called for each request in order, before `answer` is called in a thread."""

    def answer(self, request: Any) -> Any: ...


class Request(Protocol):
    @property
    def seconds(self) -> float: ...

    def since(self, sent: dict[Any, int]) -> "Request":
        """Without what this process has been sent already, of which `sent` is the record."""


@dataclass
class _Job:
    request: Request
    future: Future[Any] = field(default_factory=Future)
    asked: float = field(default_factory=time.monotonic)


class Host:
    """No method waits for the process. A request that it fails gets a `Reply` that says why."""

    def __init__(self, program: Program, megabytes: float, folder: str = "") -> None:
        self._program, self._megabytes = program, megabytes
        self._import_path = [folder, *sys.path] if folder else list(sys.path)
        self._jobs: dict[int, _Job] = {}
        self._numbers = itertools.count()
        self._outbox: SimpleQueue[tuple[int, Request] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._wanted = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._ready: float | None = None
        self._closed = False
        self._wanted.set()
        threading.Thread(target=self._supervise, daemon=True).start()

    def submit(self, request: Request) -> Future[Any]:
        job = _Job(request)
        with self._lock:
            if self._closed:
                job.future.cancel()
                return job.future
            number = next(self._numbers)
            self._jobs[number] = job
            self._outbox.put((number, request))
            self._wanted.set()
        return job.future

    def close(self) -> None:
        """Requests that are open are cancelled."""
        with self._lock:
            self._closed = True
            self._wanted.set()
            jobs, self._jobs = self._jobs, {}
        for job in jobs.values():
            job.future.cancel()
        if self._process:
            self._process.kill()

    def _supervise(self) -> None:
        while self._wanted.wait() and not self._closed:
            try:
                failed, reply = self._serve()
            except OSError as error:
                failed, reply = None, Reply(outcome=CRASHED, detail=f"Its process could not be started: {error}")
            with self._lock:
                jobs = [self._jobs.pop(number) for number in list(self._jobs) if failed is None or number in failed]
                self._outbox.put(None)
                self._outbox = SimpleQueue()
                for number, job in self._jobs.items():
                    self._outbox.put((number, job.request))
                if not (self._jobs or self._closed):
                    self._wanted.clear()
            for job in jobs:
                job.future.set_result(reply)

    def _serve(self) -> tuple[set[int] | None, Reply]:
        """Run one process to its end. Returns the requests that it failed, or None for all, and why."""
        self._ready, again = None, self._process is not None
        command = [sys.executable, "-P", "-m", worker.__name__]
        process = self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if again and self._program.is_own:  # Starting takes work too, and a model can crash in every round.
            worker.lower_priority(process.pid)
        threading.Thread(target=self._write, args=(process.stdin, self._outbox), daemon=True).start()
        reader = threading.Thread(target=self._read, args=(process.stdout,), daemon=True)
        reader.start()
        try:
            return self._watch(process)
        finally:
            if process.poll() is None:
                with suppress(psutil.Error):
                    for child in psutil.Process(process.pid).children(recursive=True):
                        child.kill()
            process.kill()
            process.wait()
            reader.join(1)

    def _watch(self, process: "subprocess.Popen[bytes]") -> tuple[set[int] | None, Reply]:
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(process.pid)
            while process.poll() is None and not self._closed:
                if watched.memory_info().rss > self._megabytes * 1e6:
                    detail = f"It used more than bot_megabytes={self._megabytes:g}, and was stopped."
                    return None, Reply(outcome=CRASHED, detail=detail)
                if hung := self._hung():
                    return hung, Reply(outcome=LATE, detail="It hung, and was stopped.")
                time.sleep(_WATCH_SECONDS)
        return None, Reply(outcome=CRASHED, detail=f"Its process ended with the code {process.poll()}.")

    def _hung(self) -> set[int]:
        ready, now = self._ready, time.monotonic()
        with self._lock:
            return {
                number
                for number, job in self._jobs.items()
                if ready is not None and now - max(ready, job.asked) > 2 * job.request.seconds + _GRACE_SECONDS
            }

    def _write(self, pipe: IO[bytes], outbox: "SimpleQueue[tuple[int, Request] | None]") -> None:
        sent: dict[Any, int] = {}
        with suppress(OSError), pipe:
            pipe.write(pickle.dumps(self._program) + pickle.dumps(self._import_path))
            pipe.flush()
            for number, request in iter(outbox.get, None):
                pipe.write(pickle.dumps((number, request.since(sent))))
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with suppress(EOFError, pickle.UnpicklingError), pipe:
            while True:
                number, answer = pickle.load(pipe)
                if number == worker.READY:
                    self._ready = time.monotonic()
                with self._lock:
                    job = self._jobs.pop(number, None)
                if job:
                    job.future.set_result(answer)
