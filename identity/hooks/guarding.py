"""The guard in a hook: refusing once, and reporting a repeat when it has run."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from identity.agents.presence import Presence
from identity.agents.saving import log_guarded
from identity.edits.calls import checksum
from identity.edits.news import add_news
from identity.hooks.hook_event import HookEvent
from identity.hooks.notes import Notes
from identity.model.agent import Agent
from identity.model.edits import WorkNews
from identity.model.events import ShellCall
from identity.model.frozen import Frozen, replace
from identity.model.log import Guarded
from identity.store import codec
from identity.store.codec import read_stored
from identity.store.registry import Registry

if TYPE_CHECKING:
    from identity.guard.harm import Harm
    from identity.sources.command_line import CommandLine


class _Repeat(Frozen):
    """A refused command that is now running."""

    key: int
    directory: str | None
    guarded: Guarded
    loses_work: bool
    owners: tuple[str, ...]
    paths: int = 0
    """A checksum of what it harms."""
    news: WorkNews | None = None
    """For the owners, if a look at the checkout will not tell them."""


class _Turn(Frozen):
    """What the guard remembers of an agent's turn. It is a local file."""

    began_at: int
    refused: tuple[int, ...] = ()
    """A checksum of each line."""
    repeats: tuple[_Repeat, ...] = ()
    stale_top: str | None = None


class Guard:
    def __init__(
        self, registry: Registry, received: HookEvent, agent: Agent, shell: ShellCall
    ) -> None:
        self._registry, self._received, self._agent, self._shell = registry, received, agent, shell
        self._notes = Notes(registry.root, received.process)
        self._file = os.path.join(self._notes.directory, "guard", f"of-{agent.session_id}")
        began_at, known = (
            agent.life.turn.began_at if agent.life.turn else 0,
            read_stored(_Turn, self._file),
        )
        self._turn = known if known and known.began_at == began_at else _Turn(began_at=began_at)
        self._refused: tuple[int, Harm] | None = None

    def refusal(self, line: "CommandLine") -> str | None:
        """Return why a command that is about to run is refused, if it is."""
        from identity.guard.judge import Judge
        from identity.guard.reason import reason_for

        judge = Judge(self._registry, self._agent.session_id, self._turn.stale_top)
        harm, text = judge.harm_in(line), checksum(" ".join(self._shell.line.split()))
        if harm and text not in self._turn.refused:
            self._refused = text, harm
            return reason_for(harm)
        repeats = (*self._turn.repeats, self._repeat(harm, line)) if harm else self._turn.repeats
        self._remember(replace(self._turn, repeats=repeats, stale_top=judge.stale_top))
        return None

    def note_refused(self) -> None:
        """Call this once the harness has taken the refusal."""
        if self._refused:
            text, harm = self._refused
            self._remember(replace(self._turn, refused=(*self._turn.refused, text)))
            with self._registry.store.writing():
                self._log(_guarded(harm))

    def note_ended(self) -> None:
        """If this was a repeat, log it, and tell the owners and perhaps the user."""
        key, store = checksum(self._shell.key), self._registry.store
        if not (repeat := next((each for each in self._turn.repeats if each.key == key), None)):
            return
        self._remember(
            replace(self._turn, repeats=tuple(e for e in self._turn.repeats if e.key != key))
        )
        if self._has_failed(repeat):
            repeat = replace(repeat, loses_work=False, news=None)
        with store.writing():
            for session_id in sorted({self._agent.session_id, *repeat.owners}):
                store.agents.lock(session_id)
            self._log(repeat.guarded)
            for owner in repeat.owners:
                if repeat.news:
                    add_news(store, owner, repeat.news)
        if repeat.loses_work:
            from identity.hooks.later import announce_loss

            announce_loss(
                self._registry, self._agent, repeat.guarded, self._received.caller.sender.env
            )

    def _has_failed(self, repeat: _Repeat) -> bool:
        """Return whether the same harm is still there to be done, as when a sandbox stopped git."""
        from identity.guard.judge import Judge
        from identity.sources.command_line import read_line

        line = read_line(self._shell.line, repeat.directory, self._registry.home)
        harm = Judge(self._registry, self._agent.session_id).harm_in(line)
        return (
            harm is not None
            and checksum(repr(sorted(harm.paths))) == repeat.paths
            and not harm.verb.endswith("apply")
        )

    def _repeat(self, harm: "Harm", line: "CommandLine") -> _Repeat:
        news = None
        if harm.kind in ("stage", "take-stash", "drop-stash", "remove"):
            news = WorkNews(kind=harm.kind, by=self._agent.session_id, count=harm.files)
        return _Repeat(
            key=checksum(self._shell.key),
            directory=line.directory,
            guarded=replace(_guarded(harm), outcome="repeated"),
            loses_work=harm.loses_work,
            owners=tuple(each.session_id for each in harm.owners),
            paths=checksum(repr(sorted(harm.paths))),
            news=news,
        )

    def _log(self, guarded: Guarded) -> None:
        log_guarded(self._registry.store, Presence(self._registry), self._agent.session_id, guarded)

    def _remember(self, turn: _Turn) -> None:
        if turn != self._turn:
            with suppress(OSError):
                self._notes.write(self._file, codec.dumps(turn))
        self._turn = turn


def _guarded(harm: "Harm") -> Guarded:
    names = tuple(str(each.name) for each in harm.owners)
    return Guarded(outcome="refused", command=f"git {harm.verb}", agents=names, files=harm.files)
