"""What a server holds: the folders that it may read, and the searches in progress."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from combocast.agent.search import Search, ToolError
from combocast.core.errors import UserError
from combocast.integrations.one_series import SeriesAgent
from combocast.storage.locations import expanded, local_path

MOST_SEARCHES = 500


@dataclass(frozen=True)
class Session:
    agent: SeriesAgent
    search: Search


class Workspace:
    """MCP has no sessions of its own, so a search belongs to whoever holds its random id."""

    def __init__(self, folders: Sequence[str] = ()) -> None:
        self.folders = [local_path(folder).resolve() for folder in folders]
        if absent := [folder for folder in self.folders if not folder.is_dir()]:
            raise UserError(f"{absent[0]} is not a folder. Name those that clients may read.")
        self._sessions: dict[str, tuple[Session, Lock]] = {}  # the least recently used first
        self._lock = Lock()

    def open(self, session: Session, search_id: str = "") -> str:
        search_id = search_id or secrets.token_hex(16)
        with self._lock:
            self._sessions[search_id] = session, Lock()
            if len(self._sessions) > MOST_SEARCHES:
                del self._sessions[next(iter(self._sessions))]
        return search_id

    @contextmanager
    def session(self, search_id: str) -> Iterator[Session]:
        """One call at a time to each search; different searches run side by side."""
        with self._lock:
            if search_id not in self._sessions:
                raise ToolError("There is no such search, or it has lapsed. Call load_series.")
            session, turn = self._sessions[search_id] = self._sessions.pop(search_id)
        with turn:
            yield session

    def admit(self, location: str) -> Path:
        """The real path, if it and every link below it lie in the folders."""
        if not self.folders:
            raise ToolError("This server reads no files. Start it as `combocast mcp FOLDER`.")
        path = Path(os.path.realpath(self.folders[0] / expanded(location)))
        links = (Path(os.path.realpath(inner)) for inner in path.rglob("*") if inner.is_symlink())
        if not self._holds(path) or not all(map(self._holds, links)):
            folders = ", ".join(map(str, self.folders))
            raise ToolError(f"{location} leads outside the folders that may be read: {folders}.")
        return path

    def _holds(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.folders)
