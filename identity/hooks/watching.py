"""Keeping up with an agent's checkout: at its hooks and, where git is slow, afterwards."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from identity.agents.presence import Presence
from identity.edits.calls import Call, Calls, cause_of, checksum
from identity.git.refs import current_branch, modified_at, refs_version
from identity.git.run import NotYet, Unanswered
from identity.hooks.hook_event import HookEvent
from identity.model.agent import Agent, Process
from identity.model.events import KnownToAgent, ShellCall
from identity.model.frozen import replace
from identity.sources.files import read_start, write_private
from identity.store import problem_log
from identity.store.registry import Registry

if TYPE_CHECKING:
    from identity.sources.command_line import CommandLine

_SECONDS_FOR_GIT_LATER = 120


class Watch:
    """What one hook does about files."""

    def __init__(self, registry: Registry, received: HookEvent) -> None:
        self.has_work_left = False
        self._registry, self._received, self._calls = registry, received, Calls(registry.root)
        self._process = received.process
        self._ended: list[Call] = []

    def note_end(self, shell: ShellCall | None) -> None:
        """Note the end of a command or of a turn. This needs no database, so it comes first."""
        event = self._received.event
        if shell and shell.has_ended:
            self._ended = self._calls.end(event.subject_id, shell.key, shell.milliseconds)
        elif event.kind in ("prompt", "turn_end", "end") and not event.is_report:
            self._ended = self._calls.cut_off(self._calls.of(event.subject_id))
        self.has_work_left = bool(self._ended)
        for call in (each for each in self._ended if each.git_use.may_stash and each.git_dir):
            from identity.edits.stashes import note_stashes

            note_stashes(self._registry.root, call)

    def note_start(self, shell: ShellCall) -> "CommandLine | None":
        """Note a command that is about to run. Return it as parsed, unless it only reads."""
        from identity.edits.starting import begin_call
        from identity.sources.command_line import path_from, read_line

        event, registry = self._received.event, self._registry
        cwd = event.cwd or self._received.caller.sender.directory
        directory = path_from(cwd, shell.directory or ".")
        line = read_line(shell.line, directory, registry.home)
        may_write = begin_call(
            registry, event.subject_id, self._process, shell.key, line, directory
        )
        return line if may_write else None

    @property
    def has_seen_an_end(self) -> bool:
        return bool(self._ended)

    def note_refusal(self, shell: ShellCall) -> None:
        self._calls.forget(self._received.event.subject_id, shell.key)

    def look(self, agent: Agent, told: KnownToAgent | None) -> tuple[Agent, KnownToAgent | None]:
        """Look wherever something may have changed. Return the agent, and what it knows."""
        due = {(each.checkout, each.git_dir) for each in self._ended}
        checkout, git_dir = agent.location.checkout, agent.location.git_dir
        if told and checkout and git_dir:
            told = self._with_branch(agent, told, checkout, git_dir)
            version = (
                f"{refs_version(git_dir)} {modified_at(git_dir + '/index')}"
                if agent.files
                else None
            )
            is_prompt = self._received.event.kind == "prompt"
            has_work = is_prompt and (version or self._calls.in_checkout(checkout))
            if has_work or (version and told.git_version not in (None, version)):
                due.add((checkout, git_dir))
            told = replace(told, git_version=version)
        if not due:
            return agent, told
        from identity.edits.looking import look_at

        faults = [(look_at(self._registry, *each), each) for each in due]
        self.has_work_left = False
        for fault, (root, own_git_dir) in faults:
            self.put_off(fault, agent, root, own_git_dir)
        return self._registry.store.agents.get(agent.session_id) or agent, told

    def put_off(self, fault: Unanswered | None, agent: Agent, checkout: str, git_dir: str) -> None:
        """Have a question that git has not answered asked again."""
        if isinstance(fault, NotYet):
            self.has_work_left = True
            self._calls.remind(
                Call(
                    session_id=agent.session_id,
                    process=self._process,
                    checkout=checkout,
                    git_dir=git_dir,
                )
            )
        elif fault:
            self.has_work_left |= bool(self._ended)  # Its files are noted without git.
            problem_log.note_problem(self._registry.root, "git", str(fault))

    def _with_branch(
        self, agent: Agent, told: KnownToAgent, checkout: str, git_dir: str
    ) -> KnownToAgent:
        branch = current_branch(git_dir)
        if told.checkout != checkout:
            return replace(told, checkout=checkout, branch=branch, edits_seen=0, was_switched=False)
        if branch == told.branch:
            return told
        from identity.edits.neighbours import Authors

        # The agent that did it leaves a note, since its command is forgotten after this hook.
        at, note = (
            modified_at(os.path.join(git_dir, "HEAD")),
            _switch_note(self._registry.root, checkout),
        )
        noted_at, _, switcher = read_start(note).decode(errors="replace").partition(" ")
        if noted_at != str(at):
            call = cause_of(self._calls.in_checkout(checkout), at)
            switcher = call.session_id if call else ""
            with suppress(OSError):
                write_private(note, f"{at} {switcher}")
        authors = Authors(self._registry.store, Presence(self._registry))
        is_own = authors.are_related(switcher, agent.session_id)
        return replace(told, branch=branch, was_switched=not is_own)


def _switch_note(root: str, checkout: str) -> str:
    return os.path.join(root, "looks", f"{checksum(checkout):x}.switch")


def has_looks_due(registry: Registry, process: Process | None) -> bool:
    return bool(Calls(registry.root).ended_in(process))


def look_later(registry: Registry, process: Process | None) -> bool:
    """Finish the looks that a process's hooks had no time for. Return whether any is still due."""
    calls, is_due = Calls(registry.root), False
    if not (ended := calls.ended_in(process)):
        return False
    from identity.edits.looking import look_at
    from identity.edits.overlaps import judge_and_store

    for call in (each for each in ended if not each.is_a_reminder and each.folders_left is None):
        calls.walk(call)
    for root, git_dir in {(each.checkout, each.git_dir) for each in ended}:
        own = [each for each in ended if each.checkout == root]
        calls.drop(each for each in own if each.is_a_reminder)
        fault = look_at(registry, root, git_dir, _SECONDS_FOR_GIT_LATER)
        overlaps = registry.store.overlaps.of(list({each.session_id for each in own}))
        fault = judge_and_store(registry, overlaps, _SECONDS_FOR_GIT_LATER)[1] or fault
        if isinstance(fault, NotYet):
            calls.remind(
                Call(session_id=own[0].session_id, process=process, checkout=root, git_dir=git_dir)
            )
            is_due = True
        elif fault:
            problem_log.note_problem(registry.root, "git", str(fault))
    return is_due
