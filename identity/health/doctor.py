"""Checks of an installation, each with its result and, where it needs one, its remedy."""

import os
import shlex
import time
from collections import deque
from collections.abc import Iterator, Sequence

from identity import harnesses
from identity.callers.caller import Sender
from identity.git import project
from identity.git.run import Git, Unanswered
from identity.health import Check
from identity.health.panes import check_go
from identity.health.programs import check_versions, find_plugin_fault
from identity.health.servers import check_running_servers
from identity.model.clock import DAY, age, parse_moment
from identity.model.errors import AgentIdError, Refused
from identity.model.text import counted
from identity.model.tools import TOOLS
from identity.setup import handshake
from identity.setup.changes import Job, Untouched
from identity.setup.install import Install
from identity.setup.moves import following_receipts
from identity.setup.receipts import Receipts
from identity.setup.wiring import Wiring
from identity.sources.settings import load_settings
from identity.sources.variables import Environment
from identity.store import problem_log
from identity.store.agents import DamagedAgent
from identity.store.registry import Registry
from identity.store.selection import Selection
from identity.store.sqlite import FILE_NAME
from identity.store.store import Store

_FAR_SECONDS = 0.1
_NAMED = 10
LEFT_OUT = "not set up"


def examine(registry: Registry, sender: Sender) -> Iterator[Check]:
    env, root, install = registry.env, registry.root, Install.running()
    wirings = list(harnesses.wirings(env, install).values())
    yield from _check_registry(registry, sender)
    yield _check_server(env, install)
    receipts = Receipts(root)
    followed = (following_receipts(wiring, receipts) for wiring in wirings)
    present = [w for w in followed if w.is_present(env) or w.is_wired()]
    set_up = [w for w in present if w.is_wired() or any(receipts.get(f.path) for f in w.own_files)]
    left_out = " ".join(each.name for each in present if each not in set_up)
    if not set_up:
        remedy = f"Run `agent-id setup {left_out or 'NAME'}`."
        yield Check("harnesses", "warning", "none is set up" if present else "none found", remedy)
    elif left_out:
        yield Check(LEFT_OUT, "ok", left_out)
    versions = check_versions(set_up, env)
    for wiring in set_up:
        yield (check := _check_wiring(wiring, receipts, sender))
        if wiring.name in versions:
            yield versions[wiring.name]
        if wiring.program and check.status != "broken":
            yield _check_hooks(wiring, receipts, root)
    yield _check_guard(registry, sender.directory)
    yield _check_problems(root, wirings)


def _check_guard(registry: Registry, directory: str | None) -> Check:
    if not load_settings(registry.env).guard:
        return Check("guard", "ok", "off, by `guard = false` in the settings")
    place = project.locate(directory, directory, registry.home)
    try:
        git = Git(registry.env)
        here = git.run(
            place.checkout or registry.home, "config", "--bool", "agent-id.guard", ok=(0, 1)
        )
        git.run(registry.home, "version")
    except Unanswered as error:
        return Check("guard", "warning", f"it refuses nothing, since {error}", "Mend git.")
    if here.strip() == "false":
        return Check("guard", "ok", "off here, by `git config agent-id.guard false`")
    if place.checkout and not place.git_dir:
        return Check("guard", "ok", "on, but not here, where git does not look after the files")
    return Check("guard", "ok", "on")


def _check_registry(registry: Registry, sender: Sender) -> Iterator[Check]:
    settings = load_settings(registry.env)
    chosen = f"self_edit is {settings.self_edit}, auto_summary is {settings.auto_summary}"
    if settings.faults:
        remedy = f"Correct that. Until then {chosen}."
        yield Check("settings", "broken", ". ".join(settings.faults), remedy)
    else:
        yield Check("settings", "ok", chosen)
    if not all(os.access(each, os.W_OK) for each in _own_files(registry.root)):
        remedy = f"If sudo made it, run `sudo chown -R $USER {shlex.quote(registry.root)}`."
        yield Check("data folder", "broken", f"hooks cannot write in {registry.root}", remedy)
    try:
        store = registry.store
        checks = [_check_store(store), *_check_records(store), *_check_proposals(store)]
        checks += filter(None, [check_running_servers(registry), check_go(registry, sender)])
    except AgentIdError as error:
        remedy = "Mend that and run `agent-id doctor` again. Nothing has been deleted."
        checks = [Check("store", "broken", str(error), remedy)]
    yield from checks


def _own_files(root: str) -> list[str]:
    """Return what hooks write to in the data folder. The user may keep other files there."""
    written = (FILE_NAME, "problems.log", "backlog", "bindings", "calls", "hooks", "looks", "notes")
    return list(filter(os.path.exists, (root, *(os.path.join(root, each) for each in written))))


def _check_store(store: Store) -> Check:
    description = store.database.check()
    if (round_trip := store.database.round_trip()) is None:
        return Check("store", "ok", description)
    description += f"; a round trip takes {round_trip * 1000:.0f} ms"
    if round_trip < _FAR_SECONDS:
        return Check("store", "ok", description)
    remedy = "A start waits for about eight round trips, a prompt for three. Use a nearer database."
    return Check("store", "warning", description, remedy)


def _check_records(store: Store) -> Iterator[Check]:
    damaged: list[DamagedAgent] = []
    for ended in (False, True):
        deque(store.agents.oldest_first(Selection(ended=ended), damaged.append), maxlen=0)
    if damaged:
        named = ", ".join(error.session_id for error in damaged[:_NAMED])
        more = " and others" if len(damaged) > _NAMED else ""
        detail = f"{counted(len(damaged), 'damaged record')}, left out of lists: {named}{more}"
        remedy = "`agent-id import` restores them from a backup; `agent-id prune` removes them."
        yield Check("records", "broken", detail, remedy)


def _check_proposals(store: Store) -> Iterator[Check]:
    if waiting := len(store.revisions.history(None, "pending")):
        remedy = "See `agent-id config history --all`, then `config approve REV` or `reject REV`."
        yield Check("profiles", "warning", f"{counted(waiting, 'change')} awaiting review", remedy)


def _check_server(env: Environment, install: Install) -> Check:
    remedy = "Reinstall agent-id-mcp, then run `agent-id setup`."
    try:
        offered = handshake.list_tools(install.server, env)
    except AgentIdError as error:
        return Check("server", "broken", str(error), remedy)
    if missing := sorted(set(TOOLS) - set(offered)):
        return Check("server", "broken", f"{install.server} lacks {', '.join(missing)}", remedy)
    return Check("server", "ok", f"{install.server} answers, with {counted(len(offered), 'tool')}")


def _check_wiring(wiring: Wiring, receipts: Receipts, sender: Sender) -> Check:
    name, remedy = wiring.name, f"Run `agent-id setup {wiring.name}`."
    if vetoes := wiring.vetoes(sender.directory):
        remedy = "Change that setting. If it is your company's, ask whoever manages this machine."
        return Check(name, "broken", f"switched off by {', '.join(vetoes)}", remedy)
    for file in wiring.files:
        try:
            if not file.works():
                detail = f"our part of {file.path} is missing or names another installation"
                return Check(name, "broken", detail, remedy)
        except (Refused, OSError) as error:
            return Check(name, "broken", Untouched(file, error).fault, f"Mend the file. {remedy}")
    if fault := find_plugin_fault(wiring, sender.env):
        return Check(name, "broken", fault, remedy)
    job = Job(wiring, receipts)
    if dated := [each.file.path for each in job.changes] + [f.file.path for f in job.failures]:
        return Check(name, "warning", f"works, but setup would change {', '.join(dated)}", remedy)
    return Check(name, "ok", f"{wiring.title} is set up")


def _check_hooks(wiring: Wiring, receipts: Receipts, root: str) -> Check:
    name, last = f"{wiring.name} hooks", problem_log.hook_last_ran(root, wiring.name)
    if last is None:
        flag = harnesses.require_program(wiring.name).sandbox_flag
        also = (
            f" If it runs in its sandbox, start it with {flag} {shlex.quote(root)}." if flag else ""
        )
        return Check(name, "warning", "have never run", wiring.next_step + also)
    if last < max(receipts.written_at(file.path) for file in wiring.files):
        return Check(name, "warning", "have not run since the last setup", wiring.next_step)
    return Check(name, "ok", f"last ran {age(time.time_ns() - last)} ago")


def _check_problems(root: str, wirings: Sequence[Wiring]) -> Check:
    """Report the last day's problems. A hook's is `broken` until a hook has succeeded after it."""
    since = time.time_ns() - DAY
    recent = [line for line in problem_log.read_problems(root) if _moment(line) > since]
    if not recent:
        return Check("problems", "ok", "none logged in the last day")
    latest = recent[-1]
    over = any((problem_log.hook_last_ran(root, w.name) or 0) > _moment(latest) for w in wirings)
    over = over or not any(f" hook {wiring.name}: " in latest for wiring in wirings)
    detail = f"{counted(len(recent), 'problem')} in the last day, most recently: {latest}"
    remedy = f"See {problem_log.log_path(root)}; delete it once the cause is mended."
    return Check("problems", "warning" if over else "broken", detail, remedy)


def _moment(line: str) -> int:
    try:
        return parse_moment(line.partition(" ")[0], "time")
    except Refused:
        return 0
