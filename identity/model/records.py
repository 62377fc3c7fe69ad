"""What the registry stores about an agent. Times are nanoseconds since the epoch."""

from collections.abc import Mapping

from identity.model.frozen import Frozen


class Process(Frozen):
    """One process, told apart from any other that had or will have its pid."""

    site: str = ""
    """The installation it runs under; see `Store.site`."""
    machine: str
    boot: str
    namespace: str
    pid: int
    started: int

    @property
    def domain(self) -> str:
        """Equal for processes that can probe each other."""
        return f"{self.site}_{self.boot or self.machine}_{self.namespace}"

    @property
    def key(self) -> str:
        return f"{self.domain}_{self.pid}_{self.started}"

    def __eq__(self, other: object) -> bool:
        # Not by `machine`, which changes with the host's name while the process runs on.
        return isinstance(other, Process) and self.key == other.key


UNSEEN = Process(machine="", boot="", namespace="", pid=0, started=0)
"""Holds a session that should have a process but has shown none, so that its lease runs out."""


class Signal(Frozen):
    """A state, since when it has held, and who said so."""

    value: str
    at: int
    source: str


class Summary(Frozen):
    text: str
    at: int
    automatic: bool = False
    """Written for the agent rather than by it, so a later automatic one may replace it."""


class Extension(Frozen):
    data: object
    at: int


class Agent(Frozen):
    session_id: str
    first_name: str
    family_name: str
    realm: str
    created_at: int
    updated_at: int

    summary: Summary | None = None
    cwd: str | None = None
    alias: str | None = None
    waiting_on: str | None = None
    """The session id of the agent it waits for."""
    extensions: Mapping[str, Extension] = {}

    harness: str | None = None
    role: str | None = None
    seat: str | None = None
    parent: str | None = None
    """The session id of the agent that started this subagent."""
    agent_key: str | None = None
    """The harness's name for a subagent that has no session id of its own."""

    site: str = ""
    """The installation whose file system the paths below belong to; see `Store.site`."""
    machine: str | None = None
    launch_dir: str | None = None
    harness_cwd: str | None = None
    """Where the harness last was. Until that changes, a `cwd` the agent chose stands."""
    directory: str | None = None
    """Where it works, with links resolved."""
    project: str | None = None
    checkout: str | None = None
    git_dir: str | None = None
    branch: str | None = None
    """As of the last write. Only other machines use it; this one reads the checkout."""

    holders: tuple[Process, ...] = ()
    """The processes that keep the session alive."""
    seen_at: int = 0
    """The last write or lease renewal."""
    ended: Signal | None = None
    said: Signal | None = None
    """The agent's own signal, until a hook's replaces it."""
    observed: Signal | None = None
    """The newest signal from a hook."""
    in_turn: bool = False
    briefed: bool = False
    """Whether the start context has been delivered since the last start or compaction."""
    status_dir: str | None = None
    """Where the harness publishes its own view of the session."""
    inherited: str | None = None
    """The `AGENT_ID_SESSION_ID` that its harness inherited and so passes on."""
    shared: bool = False
    """Its harness process serves several terminals, with the first one's variables."""

    @property
    def processes(self) -> tuple[Process, ...]:
        """The holders that are real."""
        return tuple(holder for holder in self.holders if holder.pid)

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.family_name} of {self.realm}"

    @property
    def slug(self) -> str:
        return slug_of(self.first_name, self.family_name, self.realm)


def slug_of(first_name: str, family_name: str, realm: str) -> str:
    return f"{first_name}-{family_name}-{realm}".lower().replace("'", "-")


def is_path(project: str) -> bool:
    """A path means something on one machine only, while an origin is the same everywhere."""
    return project.startswith(("/", "\\")) or project[1:2] == ":"
