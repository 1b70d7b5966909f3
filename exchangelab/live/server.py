"""`exchangelab serve`: oTree's server, run on a study folder."""

import os
import runpy
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from exchangelab.live.play.design import APPS
from exchangelab.live.study import Study
from games.errors import InputError


def serve(
    study: str | Path, host: str = "127.0.0.1", port: int = 8000, announce: Callable[[str], None] = print
) -> None:
    """Run the lab until interrupted. oTree works from the current folder, so this moves the process there."""
    place = Study(study)
    new = place.create()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host.") from None
    # Accepted sockets inherit this. Without it, a result can sit for 40 ms behind an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = place.claim(host, listener.getsockname()[1])
    os.chdir(place.folder)
    os.environ["USE_TIMEOUT_WORKER"] = "1"
    sys.path.insert(0, str(place.folder))
    _check_settings(place.folder / "settings.py")

    import uvicorn

    from exchangelab.live.web import boot

    settings = boot.start_otree()

    from exchangelab.live.web.runtime import faulty_designs

    lines = [
        f"{'Created the study' if new else 'Study'} in {place.folder}",
        "",
        f"Admin:     {address}/sessions",
        f"Username:  {settings.ADMIN_USERNAME}",
        f"Password:  {settings.ADMIN_PASSWORD}",
        "",
        *(
            f"Try {game + ':':9}{address}/lab/try/{place.secrets['demo_key']}/{game}"
            for game, app in APPS.items()
            if app in settings.OTREE_APPS
        ),
        *(f"\nWarning: {fault}" for fault in faulty_designs()),
        "",
        "Stop with Ctrl+C. Games in progress go on when you start it again.",
    ]
    # Only a researcher's own pages can have oTree's timeouts. The worker ends when its input closes with this process.
    worker = [sys.executable, "-m", boot.__name__, address]
    timeouts = subprocess.Popen(worker, stdin=subprocess.PIPE) if set(settings.OTREE_APPS) - {*APPS.values()} else None
    config = uvicorn.Config("otree.asgi:app", log_level="warning", log_config=None, ws="websockets", lifespan="on")
    config.load()
    announce("\n".join(lines))
    try:
        uvicorn.Server(config).run(sockets=[listener])
    finally:
        if timeouts:
            timeouts.terminate()


def _check_settings(file: Path) -> None:
    """oTree would answer a slip in the file with a traceback."""
    try:
        settings = runpy.run_path(str(file))
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        raise InputError(f"Cannot read {file}{f', line {lines[-1]}' if lines else ''}: {error}") from None
    for name in ("SESSION_CONFIGS", "SESSION_CONFIG_DEFAULTS", "LANGUAGE_CODE", "SECRET_KEY"):
        if name not in settings:
            raise InputError(f"{file} does not set {name}. `exchangelab serve NEW_FOLDER` writes a complete file.")
    if not any(
        app in config.get("app_sequence", ()) for config in settings["SESSION_CONFIGS"] for app in APPS.values()
    ):
        raise InputError(f"No entry of SESSION_CONFIGS in {file} has {' or '.join(APPS.values())} in its app_sequence.")
