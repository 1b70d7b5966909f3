"""A study folder: the researcher's settings, wording and models, with the lab's secrets and database."""

import json
import os
import secrets
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from games.errors import InputError

if TYPE_CHECKING:
    from exchangelab.live.store import Store

PILOT_KEY_HEADER = "x-pilot-key"
_TEMPLATE = Path(__file__).parent / "template"
_PRIVATE_FILES = "secrets.json\nserver.*\n*.sqlite3*\n__pycache__/\n"


def rehearsing() -> bool:
    """Whether this is `otree devserver` or `otree test`, where oTree holds its data only in memory."""
    return bool(os.environ.get("OTREE_IN_MEMORY"))


@dataclass
class Study:
    folder: Path

    def __init__(self, folder: str | Path = ".") -> None:
        self.folder = Path(folder).resolve()

    def create(self) -> bool:
        """Add what a new study needs, and overwrite nothing. Returns whether it was new."""
        if (self.folder / "settings.py").exists():
            return False
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file, so it cannot be the study folder.")
        if all((self.folder.parent / name).exists() for name in ("settings.py", "wording.toml")):
            raise InputError(f"{self.folder.parent} is a study already. From inside it, use `exchangelab serve .`")
        (self.folder / "models").mkdir(parents=True, exist_ok=True)
        for name in ("wording.toml", "settings.py"):
            if not (self.folder / name).exists():
                shutil.copyfile(_TEMPLATE / name, self.folder / name)
        if not (self.folder / ".gitignore").exists():
            (self.folder / ".gitignore").write_text(_PRIVATE_FILES, encoding="utf-8")
        return True

    def otree_settings(self) -> dict[str, Any]:
        """What makes oTree safe for real data. `settings.py` takes these in."""
        (self.folder / "_static").mkdir(exist_ok=True)
        return {
            "SECRET_KEY": self.secrets["secret_key"],
            "ADMIN_USERNAME": "admin",
            "ADMIN_PASSWORD": os.environ.get("OTREE_ADMIN_PASSWORD", "").strip() or self.secrets["admin_password"],
            "AUTH_LEVEL": None if rehearsing() else "STUDY",
            "DEBUG": rehearsing(),
        }

    @cached_property
    def secrets(self) -> dict[str, str]:
        """Made on first use, and readable by their owner alone."""
        file = self.folder / "secrets.json"
        names = ("admin_password", "secret_key", "pilot_key", "demo_key")
        if not file.exists():
            file.touch(mode=0o600)
            file.write_text(json.dumps({name: secrets.token_hex(12) for name in names}, indent=1), encoding="utf-8")
        try:
            stored = json.loads(file.read_text(encoding="utf-8-sig"))
            if all(stored[name].strip() for name in names):
                return stored
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise InputError(f"{file} must give a text for each of {', '.join(names)}. Delete it to get new ones.")

    @property
    def database_file(self) -> Path:
        return self.folder / "lab.sqlite3"

    @property
    def database_url(self) -> str:
        """Like oTree, this heeds DATABASE_URL only for a database server."""
        url = os.environ.get("DATABASE_URL", "")
        return url if url and not url.startswith("sqlite") else f"sqlite:///{self.database_file}"

    def existing_store(self) -> "Store":
        from exchangelab.live.store import Store

        if self.database_url.startswith("sqlite") and not self.database_file.is_file():
            raise InputError(
                f"{self.folder} has no {self.database_file.name}. Name a study folder that has been served; "
                "if it uses PostgreSQL, set DATABASE_URL as for the server."
            )
        return Store(self.database_url)

    @cached_property
    def _server_lock(self) -> FileLock:
        return FileLock(self.folder / "server.lock", timeout=0)

    def claim(self) -> None:
        """Become this study's one server, until the process ends."""
        try:
            self._server_lock.acquire()
        except Timeout:
            raise InputError(f"The study {self.folder} is already being served, at {self.address()}.") from None

    def publish(self, host: str, port: int) -> str:
        """Record and return the server's address on this computer."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        (self.folder / "server.txt").write_text(address, encoding="utf-8")
        return address

    def address(self) -> str:
        """Where the study's server is listening."""
        file = self.folder / "server.txt"
        if file.is_file():
            try:
                FileLock(self.folder / "server.lock", timeout=0).acquire().lock.release()
            except Timeout:
                return file.read_text(encoding="utf-8")
        raise InputError(f"No server is running for {self.folder}. Start one: exchangelab serve {self.folder}")
