"""Answers a client's opening requests at once, with what the SDK said on an earlier start.

Loading the SDK takes longer than some harnesses wait. It still receives every request; this drops
its second reply, and learns from it. The opening replies depend on nothing but the code, the
protocol version and whether the client can show the panel, so those are the cache's key. Any doubt
means that the SDK answers.
"""

import json
import os
import sys
import threading
from binascii import crc32
from contextlib import suppress
from hashlib import blake2b
from importlib.machinery import PathFinder
from typing import Any

import platformdirs

from identity.model.errors import AgentIdError
from identity.model.text import text_at
from identity.sources.files import read_json, write_private
from mcp_server import panel

LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
ENVELOPE = "io.modelcontextprotocol/"
_OURS = ("identity", "mcp_server", "prompts")
_LIBRARIES = ("mcp", "mcp_types", "pydantic", "pydantic_core")


class WarmStart:
    def __init__(self) -> None:
        installation = f"{crc32(os.fsencode(sys.prefix + __file__)):08x}"
        directory = platformdirs.user_cache_dir("agent-id", appauthor=False)
        self._path = os.path.join(directory, f"opening-{installation}.json")
        self._code = _fingerprint()
        self._results = self._load()
        self._lock = threading.Lock()
        self._opening: str | None = None
        self._capabilities: dict[str, Any] = {}
        self._plain = False
        self._awaited: dict[int | str, tuple[str, bool]] = {}

    def answer(self, request: dict[str, Any]) -> str | None:
        """Return the reply to send now, if it is known."""
        with self._lock:
            key = None if self._plain else self._key(request)
            if key is None:
                # What follows an unusual opening, or a reused id, is the SDK's business.
                self._plain |= self._opening is None or request["id"] in self._awaited
                return None
            result = self._results.get(key)
            self._awaited[request["id"]] = key, result is not None
            if result is None:
                return None
            return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def is_news(self, request_id: int | str, line: str) -> bool:
        """Return whether the client still needs this reply from the SDK."""
        with self._lock:
            key, answered = self._awaited.pop(request_id, (None, False))
            if key and (result := json.loads(line).get("result")) != self._results.get(key):
                self._results = self._load() | self._results | {key: result}
                with suppress(OSError):
                    write_private(self._path, json.dumps({self._code: self._results}))
            return not answered

    def _key(self, request: dict[str, Any]) -> str | None:
        method, params = request["method"], request.get("params", {})
        if request.get("jsonrpc") != "2.0" or not isinstance(params, dict):
            return None
        meta = params.get("_meta", {})
        if not isinstance(meta, dict) or request["id"] in self._awaited:
            return None
        modern = text_at(meta, ENVELOPE + "protocolVersion")
        if method == "initialize":
            version = text_at(params, "protocolVersion")
            sound = _introduced(params.get("clientInfo"), params.get("capabilities"))
            if self._opening or not version or not sound:
                return None
            self._opening, self._capabilities = f"initialize {version}", params["capabilities"]
            return self._opening
        if method not in (*LISTS, "server/discover") or params.keys() - {"_meta"}:
            return None
        if not modern:
            legacy = self._opening and self._opening.startswith("initialize") and method in LISTS
            return f"{self._opening} {_variant(method, self._capabilities)}" if legacy else None
        client, offers = meta.get(ENVELOPE + "clientInfo"), ENVELOPE + "clientCapabilities"
        if self._opening not in (None, modern) or not _introduced(client, meta.get(offers)):
            return None
        self._opening = modern
        return f"{modern} {_variant(method, meta[offers])}"

    def _load(self) -> dict[str, Any]:
        try:
            saved = read_json(self._path)[self._code]
            return {key: result for key, result in saved.items() if isinstance(result, dict)}
        except (AgentIdError, LookupError, TypeError, AttributeError):
            return {}


def _variant(method: str, capabilities: dict[str, Any]) -> str:
    has_panel = method == "tools/list" and panel.can_be_shown(capabilities.get("extensions"))
    return f"{method} with panel" if has_panel else method


def _introduced(client: object, capabilities: object) -> bool:
    described = text_at(client, "name") and text_at(client, "version")
    return bool(described) and isinstance(capabilities, dict)


def _fingerprint() -> str:
    """Return a digest of our files, and of the libraries that shape the replies."""
    root = os.path.abspath(os.path.join(__file__, os.pardir, os.pardir, os.pardir))
    paths = [spec.origin for name in _LIBRARIES if (spec := PathFinder.find_spec(name))]
    for package in _OURS:
        for directory, children, names in os.walk(os.path.join(root, package)):
            children[:] = sorted(set(children) - {"__pycache__"})
            paths += [os.path.join(directory, name) for name in sorted(names)]
    marks: list[object] = [sys.version]
    for path in filter(None, paths):
        with suppress(OSError):
            status = os.stat(path)
            marks.append((path, status.st_size, status.st_mtime_ns, status.st_ino))
    return blake2b(ascii(marks).encode(), digest_size=16).hexdigest()
