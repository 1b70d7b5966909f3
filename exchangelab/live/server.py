"""`exchangelab serve`: oTree's server, run on a study folder."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from exchangelab.live.settings_file import check_settings
from exchangelab.live.study import Study
from games.catalogue import APPS
from games.errors import InputError


def serve(
    folder: str | Path, host: str = "127.0.0.1", port: int = 8000, announce: Callable[[str], None] = print
) -> None:
    """Run the lab until interrupted. oTree works from the current folder, so this moves the process there."""
    study = Study(folder)
    new = study.create()
    study.refuse_temporary_disk()
    study.claim()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host.") from None
    # Accepted sockets inherit this. Without it, a result can sit for 40 ms behind an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = study.publish(host, listener.getsockname()[1])
    os.chdir(study.folder)
    os.environ["USE_TIMEOUT_WORKER"] = "1"
    sys.path.insert(0, str(study.folder))
    check_settings(study.folder / "settings.py")

    import uvicorn

    from exchangelab.live.web import boot

    settings = boot.start_otree()

    from exchangelab.live.web.runtime import design_warnings

    key = study.secrets["demo_key"]
    demos = {game: f"{address}/lab/try/{key}/{game}" for game, app in APPS.items() if app in settings.OTREE_APPS}
    lines = [
        f"{'Created the study' if new else 'Study'} in {study.folder}",
        "",
        f"Admin:     {address}/sessions",
        f"Username:  {settings.ADMIN_USERNAME}",
        f"Password:  {settings.ADMIN_PASSWORD}",
        "",
        *(f"Try {game + ':':9}{link}" for game, link in demos.items()),
        "",
        "As a participant, from consent to payment:",
        *(f"    {game + ':':9}{link}?from=start" for game, link in demos.items()),
        *(f"\nWarning: {warning}" for warning in design_warnings(own_code=False)),
        "",
        "Stop with Ctrl+C. Games in progress go on when you start it again.",
    ]
    # Only a researcher's own pages can have oTree's timeouts. The worker ends when its input closes with this process.
    worker = [sys.executable, "-P", "-m", boot.__name__, address]  # -P: a study's scripts must not hide our packages
    has_own_apps = any(app not in APPS.values() for app in settings.OTREE_APPS)
    timeouts = subprocess.Popen(worker, stdin=subprocess.PIPE) if has_own_apps else None
    config = uvicorn.Config("otree.asgi:app", log_level="warning", log_config=None, ws="websockets", lifespan="on")
    config.load()
    announce("\n".join(lines))

    def try_own_code() -> None:
        for warning in design_warnings(own_code=True):
            announce(f"\nWarning: {warning}")

    threading.Thread(target=try_own_code, daemon=True).start()
    try:
        uvicorn.Server(config).run(sockets=[listener])
    finally:
        if timeouts:
            timeouts.terminate()
