"""The process behind a `Host`. It reads requests from its input, answers each in a thread, and ends with that input."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

READY = -1
_NICENESS = 10


def main() -> None:
    # A signal to the whole group must not look like a crash to the server, which ends this process itself.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_IGN)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a model prints goes to the log.
    writing = threading.Lock()

    def send(number: int, answer: Any) -> None:
        with writing:
            answers.write(pickle.dumps((number, answer)))
            answers.flush()

    def work(number: int, request: Any) -> None:
        try:
            send(number, program.answer(request))
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)

    try:
        program = pickle.load(requests)
        sys.path.extend(folder for folder in pickle.load(requests) if folder not in sys.path)
        if program.is_own:
            lower_priority()
        send(READY, None)
        threading.Thread(target=program.warm_up, daemon=True).start()
        while True:
            number, request = pickle.load(requests)
            program.note(request)
            threading.Thread(target=work, args=(number, request), daemon=True).start()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)


def lower_priority(pid: int | None = None) -> None:
    """So that code which spins takes no processor time that the server wants."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else max(_NICENESS, process.nice()))


if __name__ == "__main__":
    main()
