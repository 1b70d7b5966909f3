"""Long jobs: on all cores or on a Ray cluster, with progress, and resumed after an interruption."""

import hashlib
import logging
import pickle
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit
from weakref import WeakSet

from analysis.fingerprint import fingerprint
from games.errors import InputError
from games.outputs import replacing
from model_bots.own_code import Versions, files_read_so_far, recording_reads, version_of

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]

# The checkpoint folder that commands keep inside their output folder.
CHECKPOINT = ".unfinished"
_SUFFIX = ".job-result"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_CONNECT_SECONDS = 5
_IDLE_SECONDS = 300
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Ray's joblib backend returns nothing until a whole call is done, so it is given this many tasks a worker at a time.
_RAY_TASKS_A_WORKER = 4

_pools: WeakSet[Executor] = WeakSet()


class _Stored(NamedTuple):
    result: bytes
    versions: Versions


def run_jobs(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
    keep: bool = False,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order. The function must depend on its task alone.

    Results are saved in the `checkpoint` folder as they finish, and a later call with the same work reuses them, unless
    a file that an own model read has changed. The folder is cleared once all have been yielded. The earlier stages of
    a job pass `keep` to leave that to the last.
    """
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be 1 or more; got {workers}.")
    files: list[Path] = []
    if checkpoint is not None:
        # Code that holds something like an open file cannot be described, so it runs without being saved.
        with suppress(TypeError, pickle.PicklingError):
            code = fingerprint(function)
            files = [checkpoint / f"{fingerprint(code, task)}{_SUFFIX}" for task in tasks]
    versions: Versions = {}  # Of the files that models read for the results so far
    saved = set()
    version_now = cache(version_of)
    for number, file in enumerate(files):
        stored = _read(file)
        if stored and all(version_now(path) == version for path, version in stored.versions.items()):
            saved.add(number)
            versions |= stored.versions
    to_do = [(number, task) for number, task in enumerate(tasks) if number not in saved]
    report = progress or (lambda done, total: None)
    done = len(saved)
    report(done, len(tasks))

    waiting: dict[int, Result] = {}
    finishing = _on_ray(function, to_do, workers, ray_address) if ray_address else _here(function, to_do, workers)
    with closing(finishing):
        for number, task in enumerate(tasks):
            if number in saved:
                stored = _read(files[number])
                yield pickle.loads(stored.result) if stored else _run(function, number, task)[1]
                continue
            while number not in waiting:
                finished, result, read = next(finishing)
                _add_versions(versions, read)
                waiting[finished] = result
                if files:
                    _write(files[finished], result, files_read_so_far() | versions)
                done += 1
                report(done, len(tasks))
            yield waiting.pop(number)
        next(finishing, None)  # Ends the call in order, which keeps the workers for the next
    if checkpoint is not None and not keep:
        clear_checkpoint(checkpoint)


def release_workers() -> None:
    """Between jobs, free the memory of the processes that would wait for the next."""
    while _pools:
        _pools.pop().shutdown(wait=False)


def clear_checkpoint(folder: Path) -> None:
    """Remove saved results, and nothing else."""
    for file in folder.glob(f"*{_SUFFIX}*"):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _add_versions(versions: Versions, read: Versions) -> None:
    for path, version in read.items():
        if versions.setdefault(path, version) != version:
            raise InputError(f"{path}, which a model reads, changed during the job. Run it again.")


def _write(file: Path, result: object, versions: Versions) -> None:
    import cloudpickle

    content = pickle.dumps(_Stored(cloudpickle.dumps(result), versions))
    with replacing(file) as scratch:
        scratch.write_bytes(hashlib.sha256(content).digest() + content)


def _read(file: Path) -> _Stored | None:
    """A saved result, unless it is missing or a power cut left it damaged."""
    stored = file.read_bytes() if file.exists() else b""
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None


def _run(function: Callable[[Task], Result], number: int, task: Task) -> tuple[int, Result, Versions]:
    # The rounding of a matrix product depends on the number of threads. SciPy has its own BLAS, to be loaded first.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), recording_reads() as read:
        return number, function(task), read


def _here(
    function: Callable[[Task], Result], to_do: list[tuple[int, Task]], workers: int | None
) -> Generator[tuple[int, Result, Versions], None, None]:
    """This process is one of the workers, which saves the time and the memory of starting another."""
    from joblib import cpu_count
    from joblib.externals.loky import get_reusable_executor

    others = min(workers or cpu_count(), len(to_do)) - 1
    if others < 1:
        yield from (_run(function, number, task) for number, task in to_do)
        return
    pool = get_reusable_executor(others, timeout=_IDLE_SECONDS, env=_ONE_THREAD)
    _pools.add(pool)
    waiting = deque(to_do)
    finished: SimpleQueue[tuple[int, Result, Versions] | BaseException] = SimpleQueue()

    def feed_a_worker() -> None:
        try:
            while task := _next_of(waiting):
                finished.put(pool.submit(_run, function, *task).result())
        except BaseException as error:
            finished.put(error)

    own = _next_of(waiting)
    for _ in range(others):
        Thread(target=feed_a_worker, daemon=True).start()
    try:
        for _ in to_do:
            outcome = _run(function, *own) if own else finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
            own = _next_of(waiting) if finished.empty() else None
    except BaseException:
        waiting.clear()
        pool.shutdown(kill_workers=True)
        raise


def _next_of(waiting: deque[Task]) -> Task | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _on_ray(
    function: Callable[[Task], Result], to_do: list[tuple[int, Task]], workers: int | None, address: str
) -> Generator[tuple[int, Result, Versions], None, None]:
    from joblib import Parallel, delayed

    ray = _import_ray()
    if not to_do:
        return
    ours = not ray.is_initialized()
    if ours:
        _check_answers(address)
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        cores = int(ray.available_resources().get("CPU", 0))
        if not cores:
            raise InputError(f"The Ray cluster at {address} has no free core.")
        size = min(workers or cores, cores)
        wave = size * _RAY_TASKS_A_WORKER
        # Workers that claim no core would all be put on one node.
        settings = {"batch_size": 1, "pre_dispatch": "all", "max_nbytes": None, "ray_remote_args": {"num_cpus": 1}}
        with Parallel(size, backend="ray", **settings) as pool:
            for start in range(0, len(to_do), wave):
                yield from pool(delayed(_run)(function, number, task) for number, task in to_do[start : start + wave])
    finally:
        if ours:
            ray.shutdown()


def _import_ray() -> Any:
    try:
        import ray
        from ray.util.joblib import register_ray
    except ImportError:
        raise InputError("Running on a cluster needs Ray: install it with `pip install ray`, or omit --ray.") from None
    register_ray()
    return ray


def _check_answers(address: str) -> None:
    """Ray itself keeps trying a dead address for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(
            f"Give the Ray cluster's address as HOST:PORT, as `ray start --head` prints it; got {address!r}."
        )
    try:
        socket.create_connection((host, port), timeout=_CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). Start one with `ray start --head`."
        ) from None
