"""What harnesses report and what they are told, in forms that name no harness."""

from collections.abc import Callable
from typing import Literal

from identity.model.agent import Reading, State, StateReason, Task
from identity.model.frozen import Frozen

Kind = Literal[
    "start",  # a conversation or subagent begins or is resumed
    "compact",  # its context is replaced by a digest
    "prompt",  # a turn begins
    "tool_call",  # a tool is about to run
    "blocked",  # a dialog waits for the user
    "tool_done",  # a tool finished, or its dialog was answered
    "turn_end",
    "end",
    "activity",  # anything else: proof of life that says nothing about the state
]


class ShellCall(Frozen):
    """A shell command that is about to run, or has run."""

    line: str
    key: str
    """The same before and after."""
    directory: str | None = None
    """Where it runs: absolute, or relative to the event's `cwd`."""
    has_ended: bool = False
    milliseconds: float | None = None
    """How long it ran, without any wait for approval, if the harness says."""


class Asking(Frozen):
    """What a dialog is about."""

    tool: str | None = None
    words: str | None = None
    """The question, or what the tool is to do."""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.tool, self.words)))


class Event(Frozen):
    kind: Kind
    session_id: str
    """The conversation. With `agent_id`, the conversation that the subagent runs under."""
    agent_id: str | None = None
    """Marks a subagent that has no session id of its own."""
    parent_id: str | None = None
    """Marks a subagent that has one: `session_id` is its own, and this is its parent's."""
    reason: StateReason | None = None
    """What the harness says of the cause. Without one, the likeliest is taken.

    For `blocked` it is `permission`, `question` or `plan`. For `turn_end` it is `error`. For `end`
    it is `error`, `replaced`, or `ended` if the user plainly chose to leave.
    """
    about: tuple[str, ...] = ()
    """The keys of the tool calls that a dialog is for, or that have gone on.

    A `tool_done` with none says that no call is waiting any more.
    """
    asking: Asking | None = None
    is_forced: bool = False
    """For `end`, the harness says that the user did not ask it to exit."""
    tasks: tuple[Task, ...] | None = ()
    """For `turn_end`, all that runs on, or None if the harness does not say.

    For `tool_done` it is what the tool has left running, and for `prompt` the schedule that may
    have given it.
    """
    is_cancelled: bool = False
    """The user ended the turn."""
    is_report: bool = False
    """The prompt is a task's report that it is done."""
    started_by: str | None = None
    reading: Reading = Reading()
    may_follow_its_prompt: bool = False
    """The harness reports this start and the first prompt at once, so either may come first."""
    is_resumed: bool = False
    """It is an earlier conversation, and does not carry on from the one that its process left."""
    is_fork: bool = False
    """It is a copy: of `forked_from`, or else of the conversation that its process has left."""
    forked_from: str | None = None
    edited: tuple[str, ...] = ()
    """The files that a tool has just written, moved or deleted: absolute, or relative to `cwd`."""
    shell: ShellCall | None = None
    """It may hold a secret, so it is taken out before the event is kept or stored."""
    turn_id: str | None = None
    cwd: str | None = None
    launch_dir: str | None = None
    role: str | None = None
    prompt: str | None = None
    """The user's words, for `auto_summary = "prompt"`."""
    summary: str | None = None
    """A summary that a model wrote, for `auto_summary = "model"`."""
    title: str | None = None
    """What the harness calls the conversation or the subagent's task. Never a placeholder."""
    titled_at: int | None = None
    session_file: str | None = None
    call: str | None = None
    """The key of a call to one of our tools that is about to be made, and cannot be changed."""
    takes_context: bool = False
    """The reply to this event reaches the model, so it can carry what the agent is owed."""
    takes_notice: bool = False
    """The reply reaches this very agent with its next request, so it can carry news."""
    may_be_a_subagents: bool = False
    """The harness does not say whether the agent or one of its subagents reads the reply."""
    ends_a_subagent: bool = False
    may_be_late: bool = False
    """The harness does not wait for this hook, so the turn or the session may be over by now."""
    subagents_done: bool = False
    """The harness says that none of this conversation's subagents is still running."""
    multitasks: bool = False
    """A conversation that the user leaves finishes its turn beside the next one."""
    harness_pid: int | None = None
    """The harness's pid, if it says: a late event can outlive its harness."""

    @property
    def subject_id(self) -> str:
        """The session id that the event is about, unless the subagent already has another."""
        return f"{self.session_id}.{self.agent_id}" if self.agent_id else self.session_id

    @property
    def parent_session_id(self) -> str | None:
        return self.session_id if self.agent_id else self.parent_id


class Outcome(Frozen):
    """What an adapter needs for its reply. There is one even if the registry is down."""

    session_id: str
    context: str | None = None
    """The agent's name and standing instructions."""
    notice: str | None = None
    """News, to be read once."""
    warning: str | None = None
    """For the user, where a harness can show one."""
    refusal: str | None = None
    """Why the shell command that is about to run must not."""
    wants_summary: bool = False
    """A summary that a model wrote would be stored."""
    is_worker: Callable[[str], bool] | None = None
    """Tells whether a session id is that of a worker, for which another agent may speak."""

    @property
    def text(self) -> str | None:
        """Both, for a harness that adds whatever it is given to the conversation."""
        return "\n\n".join(filter(None, (self.context, self.notice))) or None


class KnownToAgent(Frozen):
    """What an agent has been told so far, from which its next notices are worked out."""

    has_name: bool
    """False for an agent that was instructed before it could be given a name."""
    revisions: tuple[int, ...] = ()
    """The revision of each layer of its standing instructions."""
    instructions: int = 0
    """A checksum of their text."""
    role: str | None = None
    is_in_doubt: bool = False
    """A subagent may have been told of the last change in its place."""
    checked: str | None = None
    """The registry's latest revision and the agent's project, as of the last look at the text."""
    is_owed_neighbours: bool = False
    """It has yet to be told who else is running."""
    checkout: str | None = None
    """The next three are about this checkout."""
    edits_seen: int = 0
    """The time of the newest edit by a neighbour that has been looked at."""
    branch: str | None = None
    git_version: str | None = None
    """Stands for git's index and refs, as of the last look at the agent's own edits."""
    was_switched: bool = False
    """Somebody else has switched its branch, and it has yet to be told."""
    waiters: tuple[str, ...] = ()


class PublishedState(Frozen):
    """What a harness publishes about one of its own processes."""

    session_id: str | None = None
    state: State | None = None
    reason: StateReason | None = None
    since: int | None = None
    title: str | None = None
    """What the user or a model has called the conversation. Never a placeholder."""
    titled_at: int | None = None
    teammates_at_work: int | None = None
    """Of those in other processes, if it has any. It is then `working` even between its turns."""
    address: str | None = None
    """What the harness's own messaging calls it."""
    is_vacant: bool = False
    """The process lives, but nobody is in its conversation."""
