"""What the registry stores about an agent. Times are nanoseconds since the epoch."""

from collections.abc import Mapping
from typing import Literal, get_args

from identity.model.edits import WorkNews
from identity.model.frozen import Frozen
from identity.model.projects import short_name, shown_project
from identity.model.text import NO_KEYS

SignalledState = Literal["working", "idle", "waiting", "blocked", "stopped"]
State = Literal["working", "idle", "waiting", "blocked", "stopped", "unknown"]
StateReason = Literal[
    "permission",  # blocked: a tool needs approval
    "question",  # blocked: it asked the user something
    "plan",  # blocked: its plan needs approval
    "error",  # blocked or stopped: its turn failed
    "new",  # idle: it has had no prompt since it started
    "finished",  # idle: its turn is over
    "background",  # idle: its turn is over, but its tasks run on
    "ended",  # stopped
    "replaced",  # stopped: its terminal went on to another conversation
    "interrupted",  # stopped: its process went in mid-turn
]
StateSource = Literal["agent", "wait", "hook", "harness", "herdr", "process", "lease"]
TaskKind = Literal["shell", "agent", "unlisted", "teammate", "scheduled"]
HowEnded = Literal["closed", "forced"]
ListScope = Literal["repo", "directory", "all"]
CallerSource = Literal["request", "argument", "binding", "environment", "connection"]

LIST_SCOPES: tuple[ListScope, ...] = get_args(ListScope)
SIGNALLED_STATES: tuple[SignalledState, ...] = get_args(SignalledState)
STATES: tuple[State, ...] = get_args(State)


class Process(Frozen):
    """One process, told apart from any other that had or will have its pid."""

    site: str = ""
    machine: str
    boot: str
    namespace: str
    pid: int
    started: int

    @property
    def pid_space(self) -> str:
        """A key that is equal for processes that can see each other by pid."""
        return f"{self.site}_{self.boot or self.machine}_{self.namespace}"

    @property
    def key(self) -> str:
        return f"{self.pid_space}_{self.pid}_{self.started}"

    def __eq__(self, other: object) -> bool:
        # Not by `machine`, which changes with the host's name while the process runs on.
        return isinstance(other, Process) and self.key == other.key


UNSEEN = Process(machine="", boot="", namespace="", pid=0, started=0)
"""Stands for a process that an agent should have but has not shown, so that its lease runs out."""


class Signal(Frozen):
    """A state, since when it has held, and who reported it."""

    value: State
    at: int
    source: StateSource | None
    reason: StateReason | None = None


class Summary(Frozen):
    text: str
    at: int
    automatic: bool = False
    """Written for the agent rather than by it, so a later automatic one may replace it."""


class Extension(Frozen):
    data: object
    at: int


class Name(Frozen):
    first: str
    family: str
    realm: str

    def __str__(self) -> str:
        return f"{self.first} {self.family} of {self.realm}"

    @property
    def slug(self) -> str:
        return f"{self.first}-{self.family}-{self.realm}".lower().replace("'", "-")


class Terminal(Frozen):
    """A pane of a program that can be told to show it."""

    kind: str
    pane: str
    socket: str | None = None
    session: str | None = None


class Reading(Frozen):
    """What a harness reports about an agent's model. A change of it is no activity."""

    model: str | None = None
    permission_mode: str | None = None
    context_percent: int | None = None


class RoleChoice(Frozen):
    """That an agent's role was chosen while it ran."""

    role: str | None = None
    """None if the choice was to go back to `launched_as`."""
    launched_as: str | None = None
    replaces: str | None = None
    """The role that was chosen before."""
    at: int = 0
    """When the agent made the choice, if it did so itself and can undo it."""
    heard: int | None = None
    """If the agent chose it, the checksum of the instructions that it was given in reply."""
    heard_revisions: tuple[int, ...] = ()
    """The revision of each layer of those instructions."""


class Launch(Frozen):
    """How the agent was started. This holds for as long as it stays in one process."""

    harness: str | None = None
    role: str | None = None
    role_choice: RoleChoice | None = None
    seat: str | None = None
    parent: str | None = None
    """The session id of the agent that started this subagent."""
    above_parent: tuple[str, ...] = ()
    """If its parent is a subagent too, that one's parent and so on upwards."""
    started_by: str | None = None
    """The session id of the agent that started it from a shell, or as a teammate."""
    agent_key: str | None = None
    """The harness's own id for a subagent that has no session id."""
    session_file: str | None = None
    """The file in which the harness keeps the conversation. Herdr finds panes by it."""
    status_dir: str | None = None
    """Where the harness publishes its own view of the session."""
    inherited: str | None = None
    """The `AGENT_ID_SESSION_ID` that its harness inherited, and so passes on."""
    folders: Mapping[str, str] | None = None
    """The variables that `resume` restores, if a hook has seen them."""
    in_daemon: bool = False
    """Its harness process serves several terminals, with the first one's variables."""
    is_chat: bool = False
    """It is one of many conversations on a connection, and only a hook would report its end."""
    terminal: Terminal | None = None
    has_terminal: bool = False
    """Its harness process was attached to a terminal of any kind."""
    is_headless: bool = False
    """It was started to do one task, or by another program, and has no screen of its own."""
    shows_titles: bool = False
    """Its `auto_summary` allows a title that the harness publishes to stand for a summary."""
    has_predecessor: bool = False
    """Its process held another conversation first, whose title the harness may still publish."""


class Location(Frozen):
    """Where the agent works."""

    site: str = ""
    """The installation whose file system these paths belong to."""
    machine: str | None = None
    launch_dir: str | None = None
    harness_cwd: str | None = None
    """Where the harness last was. Until that changes, a `cwd` that the agent chose stands."""
    workspace: str | None = None
    """The same for an agent without hooks: the folder that its editor last had open."""
    directory: str | None = None
    """Its working directory, with links resolved."""
    project: str | None = None
    checkout: str | None = None
    git_dir: str | None = None
    branch: str | None = None
    """As of the last write. Only other machines use it; this one reads the checkout."""

    @property
    def project_to_show(self) -> str | None:
        return self.project and shown_project(self.project)

    @property
    def machine_to_show(self) -> str | None:
        """The host name, or None in a registry that serves only one machine."""
        return (self.site and self.machine) or None


class TurnWork(Frozen):
    """What an agent and its subagents have changed in one turn."""

    files: tuple[str, ...] = ()
    """The first few."""
    more_files: int = 0
    commits: tuple[str, ...] = ()


class Turn(Frozen):
    """The latest turn, as hooks have reported it."""

    phase: Literal["new", "running", "finished", "cancelled", "failed"]
    """With `new`, there has been no turn since the conversation started or was resumed."""
    since: int
    """When the phase began, or the last dialog closed."""
    began_at: int = 0
    is_scheduled: bool = False
    """A schedule gave its prompt, and not a person."""
    is_ending: bool = False
    """Its end was reported, but the harness still works: a hook of the user's may send it back."""
    is_announced: bool = False
    """The user has been notified of its end."""
    work: TurnWork = TurnWork()
    line_number: int | None = None
    """Which of the agent's lines in the log is about this turn, once it has ended."""


class Dialog(Frozen):
    """A dialog that is open."""

    reason: StateReason
    at: int
    call: str | None = None
    """The key of the tool call that it is about, if the harness says."""
    asking: str | None = None
    """One line of it, which only a person may be shown."""

    @property
    def signal(self) -> Signal:
        return Signal(value="blocked", at=self.at, source="hook", reason=self.reason)


class Task(Frozen):
    """Something that goes on after a turn has ended."""

    kind: TaskKind
    """An `agent` counts until its harness no longer lists it, and an `unlisted` subagent until its
    own hooks say that it is done. A `teammate` may be idle, so at work it is an `agent` too.
    """
    id: str = ""
    turn: int = 0
    """The `began_at` of the turn that started it."""
    due_at: int | None = None
    """When a scheduled prompt comes next."""


class OpenWait(Frozen):
    """A call to `wait` that is under way."""

    target: str
    process: Process
    """The process that waits."""
    at: int


class Life(Frozen):
    """The facts from which the agent's state is worked out."""

    processes: tuple[Process, ...] = ()
    """The agent runs for as long as any of these does."""
    seen_at: int = 0
    """The last write or lease renewal."""
    ended: Signal | None = None
    how_ended: HowEnded | None = None
    """Whether the user closed it or it was made to stop, if its last hook could tell."""
    successor: str | None = None
    """The session id of the conversation that took its place."""
    resuming_in: Process | None = None
    """The process that `resume` started, which stands for its harness until the first hook."""
    own_signal: Signal | None = None
    """What the agent itself last said, until a hook overrules it."""
    first_said: Signal | None = None
    """The same as of when it first said so. Saying that it has stopped does not change this."""
    waiting_on: str | None = None
    """The session id of the agent that it says it waits for."""
    waits: tuple[OpenWait, ...] = ()
    turn: Turn | None = None
    """None until a hook has reported on it."""
    finished_before_at: int = 0
    """When the last of its earlier turns finished."""
    dialogs: tuple[Dialog, ...] = ()
    """Oldest first."""
    tasks: tuple[Task, ...] = ()
    announced_at: int = 0
    """The user has been notified of its dialogs and its own signals up to this moment."""
    visited_at: int = 0
    """When `go` or `watch` last took the user to it."""
    recent_turns: tuple[str, ...] = ()
    """The harness's ids for the last few turns, which tell a late event from a new turn's."""
    last_event_from: str | None = None
    """The key of the process whose hook last changed the record."""
    last_event_at: int = 0
    """When that hook began, by the same machine's `perf_counter`."""

    @property
    def real_processes(self) -> tuple[Process, ...]:
        return tuple(process for process in self.processes if process.pid)

    @property
    def phase(self) -> str | None:
        return self.turn and self.turn.phase

    @property
    def in_turn(self) -> bool:
        return self.phase == "running" and not self.ended

    @property
    def awaited(self) -> tuple[str, ...]:
        """The session ids of all that it waits for, the latest first."""
        targets = (*(each.target for each in reversed(self.waits)), self.waiting_on)
        return tuple(dict.fromkeys(filter(None, targets)))

    def count_tasks(self, *kinds: str) -> int:
        return sum(task.kind in kinds for task in self.tasks)

    @property
    def agents_at_work(self) -> int:
        return self.count_tasks("agent", "unlisted")


class Agent(Frozen):
    session_id: str
    name: Name
    created_at: int
    updated_at: int
    summary: Summary | None = None
    title: Summary | None = None
    """What its harness calls the conversation. It is shown for want of a summary."""
    files: tuple[str, ...] = ()
    """The last few that it edited, newest first. The table of edits has the rest."""
    cwd: str | None = None
    alias: str | None = None
    extensions: Mapping[str, Extension] = NO_KEYS
    launch: Launch = Launch()
    location: Location = Location()
    life: Life = Life()
    reading: Reading = Reading()
    unheard: tuple[int, ...] = ()
    """The revisions that it has yet to be told of. A change of role has a number below zero."""
    work_news: tuple[WorkNews, ...] = ()
    least_version: int = 0
    """Keeps `version` rising through a write that does not move `updated_at` forward."""
    changes_logged: int = 0

    def __hash__(self) -> int:
        return hash((self.session_id, self.updated_at))

    @property
    def has_hooks(self) -> bool:
        return self.life.turn is not None or self.location.harness_cwd is not None

    @property
    def folder(self) -> str:
        """A short name for where it works: its checkout's, and any folder within that."""
        checkout, directory = self.location.checkout, self.location.directory
        name = short_name(self.cwd or checkout or self.location.project or "")
        is_within = self.cwd and checkout and checkout != directory
        return f"{short_name(checkout or '')}/{name}" if is_within else name

    @property
    def lineage(self) -> tuple[str, ...]:
        """Its session id, and then those of the agents that it is a subagent of."""
        return self.session_id, *filter(None, [self.launch.parent]), *self.launch.above_parent

    @property
    def version(self) -> int:
        """A number that every write raises, whatever the clock did. Backups compare by it."""
        return max(self.updated_at, self.least_version)
