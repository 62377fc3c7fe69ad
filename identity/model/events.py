"""The neutral events into which every harness module turns its own hook payloads."""

from __future__ import annotations

from identity.model.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Kind = Literal[
        "start",  # a conversation or subagent begins or is resumed
        "compact",  # its context was replaced by a digest
        "prompt",  # a turn begins
        "blocked",  # a dialog waits for the user
        "tool_done",  # a tool finished; the one kind that may arrive late
        "turn_end",
        "end",
        "activity",  # anything else: proof of life that says nothing about the state
    ]
else:
    Kind = str


class Event(Frozen):
    kind: Kind
    session_id: str
    """The conversation. With `agent_id`, the conversation that the subagent runs under."""
    agent_id: str | None = None
    """Marks a subagent that has no session id of its own."""
    parent_id: str | None = None
    """Marks a subagent that has one: `session_id` is its own, and this is its parent's."""
    cwd: str | None = None
    launch_dir: str | None = None
    role: str | None = None
    prompt: str | None = None
    """The user's words, for `auto_summary = "prompt"`."""
    summary: str | None = None
    """A summary that a model wrote, for `auto_summary = "model"`."""
    session_file: str | None = None
    """Kept in the harness's extension, where Herdr's paths are matched."""
    takes_context: bool = False
    """The reply to this event can carry the start context, if the agent is owed one."""
    subagents_done: bool = False
    """The harness vouches that none of this conversation's subagents is still running."""
    multitasks: bool = False
    """A conversation that the user leaves finishes its turn beside the next one."""
    harness_pid: int | None = None
    """The sender's pid, if it says: a late event can outlive its harness."""

    @property
    def subject_id(self) -> str:
        """The session id that the event is about, unless the subagent already has another."""
        return f"{self.session_id}.{self.agent_id}" if self.agent_id else self.session_id


class Outcome(Frozen):
    """What a harness module needs for its reply. There is one even if the registry is down."""

    session_id: str
    context: str | None = None
    wants_summary: bool = False
    """A model-written summary would be stored."""
