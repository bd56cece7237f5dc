"""The data folder, which the command line, servers and cluster workers may all use at once.

store.json                      the format's version
token, address                  the generated access token, and where a server last listened
incidents/ID/incident.json      with notes.json, shares.json and files/N, all that lasts of an incident
incidents/ID/cache/             its analysis, which can be rebuilt
imports/KEY                     the incident that has this content
queue/ID                        an incident that waits for a server's worker
staging/ID/                     an upload on its way in, or an incident on its way out
"""

import re
import secrets
from pathlib import Path

import platformdirs

from tcpwhy import settings
from tcpwhy.store.disk import UnreadableError, locked, read_record, write_json, write_text

FORMAT = 1
ID_PATTERN = re.compile(r"[0-9a-f]{16}")


def check_format(record: object, path: Path) -> None:
    found = record.get("format") if isinstance(record, dict) else None
    if not isinstance(found, int):
        raise UnreadableError(f"{path} is damaged: it has no format version. Restore it from a backup.")
    if found > FORMAT:
        raise UnreadableError(
            f"{path} was written by a newer tcpwhy, in format {found}; this one reads format {FORMAT}. "
            "Upgrade tcpwhy. Nothing was changed."
        )


def ids_in(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if ID_PATTERN.fullmatch(path.name)]


class Store:
    """Opens the data folder, and makes it if need be."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or settings.DATA_DIR() or platformdirs.user_data_path("tcpwhy")).expanduser().absolute()
        self.incidents = self.root / "incidents"
        self.imports = self.root / "imports"
        self.queue = self.root / "queue"
        self.staging = self.root / "staging"
        self.lock = self.root / "lock"

        marker = self.root / "store.json"
        if marker.exists():
            read_record(marker, lambda record: check_format(record, marker))
        else:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_json(marker, {"format": FORMAT})
        for folder in self.incidents, self.imports, self.queue, self.staging:
            folder.mkdir(mode=0o700, exist_ok=True)

    def generated_token(self) -> str:
        path = self.root / "token"
        with locked(self.lock):
            path.touch(mode=0o600)
            if not path.read_text().strip():
                path.write_text(secrets.token_urlsafe(32) + "\n")
            return path.read_text().strip()

    def remember_address(self, url: str) -> None:
        write_text(self.root / "address", url + "\n", durable=False)

    def base_url(self) -> str:
        """What the links that the command line prints start with."""
        path = self.root / "address"
        served = path.read_text().strip() if path.exists() else None
        return settings.PUBLIC_URL() or served or f"http://{settings.DEFAULT_HOST}:{settings.DEFAULT_PORT}"
