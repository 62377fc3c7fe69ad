"""Checks of an installation, each with its result and, where it needs one, its remedy."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from identity import journal, profiles
from identity.model.clock import DAY, age, parse_moment
from identity.model.errors import AgentIdError, Refused
from identity.model.text import counted
from identity.registry import Registry
from identity.settings import Environment, config_path, data_root, load_settings
from identity.setup import handshake
from identity.setup.changes import Untouched, plan
from identity.setup.install import Install
from identity.setup.receipts import Receipts
from identity.setup.wiring import Wiring


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "broken"]
    detail: str
    remedy: str | None = None


def examine(
    env: Environment, install: Install, wirings: Sequence[Wiring], tools: Collection[str]
) -> Iterator[Check]:
    root = data_root(env)
    yield from _registry(env)
    yield _server(env, install, tools)
    receipts = Receipts(root)
    present = [wiring for wiring in wirings if wiring.is_present(env)]
    if not present:
        yield Check("harnesses", "warning", "none found", "Run `agent-id setup NAME`.")
    for wiring in present:
        yield (check := _wiring(wiring, receipts))
        if wiring.program and check.status != "broken" and wiring.is_wired():
            yield _hooks(wiring, receipts, root)
    yield _problems(root, wirings)


def _registry(env: Environment) -> Iterator[Check]:
    try:
        settings = load_settings(env)
    except AgentIdError as error:
        remedy = f"Correct {config_path(env)} or the variable named."
        yield Check("settings", "broken", str(error), remedy)
        return
    chosen = f"self_edit is {settings.self_edit}, auto_summary is {settings.auto_summary}"
    yield Check("settings", "ok", chosen)
    try:
        registry = Registry(env)
        description = registry.store.check()
        waiting = len(profiles.pending(registry))
    except AgentIdError as error:
        remedy = "Mend that and run `agent-id doctor` again. Nothing has been deleted."
        yield Check("store", "broken", str(error), remedy)
        return
    yield Check("store", "ok", description)
    if waiting:
        remedy = "See `agent-id config history`, then `config approve REV` or `config reject REV`."
        yield Check("profiles", "warning", f"{counted(waiting, 'change')} awaiting review", remedy)


def _server(env: Environment, install: Install, tools: Collection[str]) -> Check:
    remedy = "Reinstall agent-id-mcp, then run `agent-id setup`."
    try:
        offered = handshake.list_tools(install.server, env)
    except AgentIdError as error:
        return Check("server", "broken", str(error), remedy)
    if missing := sorted(set(tools) - set(offered)):
        return Check("server", "broken", f"{install.server} lacks {', '.join(missing)}", remedy)
    return Check("server", "ok", f"{install.server} answers, with {counted(len(offered), 'tool')}")


def _wiring(wiring: Wiring, receipts: Receipts) -> Check:
    name, remedy = wiring.name, f"Run `agent-id setup {wiring.name}`."
    if not wiring.is_wired() and not any(receipts.get(file.path) for file in wiring.files):
        return Check(name, "warning", f"{wiring.title} is here but not set up", remedy)
    if vetoes := wiring.vetoes():
        return Check(name, "broken", f"switched off by {', '.join(vetoes)}", "Change that setting.")
    dated = []
    for file in wiring.files:
        try:
            if (essentials := file.essentials()) and plan(essentials, receipts):
                detail = f"our part of {file.path} is missing or names another installation"
                return Check(name, "broken", detail, remedy)
        except Untouched as error:
            return Check(name, "broken", error.fault, f"Mend the file. {remedy}")
        try:
            dated += [file.path] if plan(file, receipts) else []
        except Untouched:
            dated.append(file.path)
    if dated:
        return Check(name, "warning", f"works, but setup would change {', '.join(dated)}", remedy)
    return Check(name, "ok", f"{wiring.title} is set up")


def _hooks(wiring: Wiring, receipts: Receipts, root: str) -> Check:
    name, last = f"{wiring.name} hooks", journal.hook_last_ran(root, wiring.name)
    if last is None:
        return Check(name, "warning", "have never run", wiring.next_step)
    if last < max(receipts.written_at(file.path) for file in wiring.files):
        return Check(name, "warning", "have not run since the last setup", wiring.next_step)
    return Check(name, "ok", f"last ran {age(time.time_ns() - last)} ago")


def _problems(root: str, wirings: Sequence[Wiring]) -> Check:
    """Only a harness's recent failure is broken, and only until a hook has succeeded after it."""
    since = time.time_ns() - DAY
    recent = [line for line in journal.problems(root) if _moment(line) > since]
    if not recent:
        return Check("problems", "ok", "none logged in the last day")
    latest = recent[-1]
    over = any((journal.hook_last_ran(root, w.name) or 0) > _moment(latest) for w in wirings)
    over = over or not any(f" hook {wiring.name}: " in latest for wiring in wirings)
    detail = f"{counted(len(recent), 'problem')} in the last day, most recently: {latest}"
    remedy = f"See {journal.log_path(root)}; delete it once the cause is mended."
    return Check("problems", "warning" if over else "broken", detail, remedy)


def _moment(line: str) -> int:
    try:
        return parse_moment(line.partition(" ")[0], "time")
    except Refused:
        return 0
