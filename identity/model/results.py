"""What the tools and the Python API return. A field that is at its default stays out of JSON."""

from collections.abc import Mapping
from typing import Any, Literal

from identity.model.agent import CallerSource, ListScope, State, StateReason, StateSource, Terminal
from identity.model.edits import EditStatus
from identity.model.frozen import Frozen
from identity.model.revisions import RevisionStatus, Scope, SelfEdit
from identity.model.text import NO_KEYS, Json

WaitOutcome = Literal["finished", "blocked", "stopped", "timeout"]


class Background(Frozen):
    """What goes on after an agent's turn. Idle teammates do not count."""

    shells: int
    agents: int
    scheduled: int


class EditInfo(Frozen):
    """An agent's edit of the file that was asked about."""

    at: str
    status: EditStatus


class AgentInfo(Frozen):
    """One agent as of now. Times are RFC 3339 text, in UTC."""

    session_id: str
    name: str
    slug: str
    realm: str
    state: State
    state_reason: StateReason | None = None
    state_since: str
    state_source: StateSource | None = None
    summary: str | None = None
    cwd: str | None = None
    project: str | None = None
    branch: str | None = None
    machine: str | None = None
    harness: str | None = None
    model: str | None = None
    permission_mode: str | None = None
    context_percent: int | None = None
    instructions_pending: bool = False
    """Its instructions or its role have changed, and it has yet to be told."""
    unseen: bool = False
    """It has finished a turn, and the user has neither gone to it nor prompted it since."""
    role: str | None = None
    seat: str | None = None
    alias: str | None = None
    parent: str | None = None
    started_by: str | None = None
    background: Background | None = None
    waiting_on: str | None = None
    waiting_on_state: State | None = None
    successor: str | None = None
    terminal: Terminal | None = None
    address: str | None = None
    files: tuple[str, ...] = ()
    """Newest first. `lookup` gives up to 200, and other replies the first few."""
    edit: EditInfo | None = None
    updated_at: str
    self: bool = False
    """In a listing, whether this is the caller."""
    extensions: Mapping[str, Any] = NO_KEYS
    """Filled in by `lookup` only."""


class BriefAgent(Frozen):
    """What a model acts on. `age` is how long the state has held, such as `3m`."""

    name: str
    state: State
    state_reason: StateReason | None = None
    age: str
    summary: str | None = None
    project: str | None = None
    """Left out of a list that is of one project."""
    branch: str | None = None
    role: str | None = None
    alias: str | None = None
    parent: str | None = None
    waiting_on: str | None = None
    model: str | None = None
    """This and `context_percent` are in `whoami` only."""
    context_percent: int | None = None
    edit: EditInfo | None = None
    self: bool = False


class Discovery(Frozen):
    scope: ListScope
    agents: tuple[AgentInfo, ...]
    truncated: bool = False


class BriefDiscovery(Frozen):
    scope: ListScope
    agents: tuple[BriefAgent, ...]
    truncated: bool = False


class Waited(Frozen):
    outcome: WaitOutcome
    agent: AgentInfo


class BriefWaited(Frozen):
    outcome: WaitOutcome
    agent: BriefAgent


class OverlapInfo(Frozen):
    file: str
    agent: str
    same_checkout: bool
    conflict: bool | None = None
    """Across checkouts, whether the two versions would fail to merge, if that is known."""


class OthersWork(Frozen):
    agent: str
    count: int


class Uncommitted(Frozen):
    """Whose uncommitted edits are in the caller's checkout."""

    mine: tuple[str, ...]
    mine_left_out: int = 0
    """How many more paths the full answer has than a brief one."""
    others: tuple[OthersWork, ...]
    incomplete: bool = False
    """Git has yet to answer, so ask again."""


class LayerInfo(Frozen):
    scope: Scope
    project: str | None = None
    role: str | None = None
    agent: str | None = None
    """The session id of the one agent that it is for."""
    revision: int
    system_prompt: str = ""
    extra_config: Mapping[str, Any] = NO_KEYS


class Config(Frozen):
    """The standing instructions that apply to one agent: its layers, and all of them joined."""

    system_prompt: str
    system_prompt_length: int
    extra_config: Json
    revision: int
    layers: tuple[LayerInfo, ...] = ()


class SelfModification(Frozen):
    """How the agent can change its standing instructions."""

    tool: str
    scope: Scope
    self_edit: SelfEdit
    example_arguments: Json
    instructions: str


class WhoAmI(Frozen):
    registered: bool
    label: str | None = None
    source: CallerSource | None = None
    next_step: str | None = None
    identity: AgentInfo | None = None
    warnings: tuple[str, ...] = ()
    waited_on_by: tuple[str, ...] = ()
    overlaps: tuple[OverlapInfo, ...] = ()
    uncommitted: Uncommitted | None = None
    current_config: Config
    self_modification: SelfModification


class BriefWhoAmI(Frozen):
    registered: bool
    label: str | None = None
    next_step: str | None = None
    identity: BriefAgent | None = None
    warnings: tuple[str, ...] = ()
    waited_on_by: tuple[str, ...] = ()
    overlaps: tuple[OverlapInfo, ...] = ()
    uncommitted: Uncommitted | None = None


class Configured(Frozen):
    status: RevisionStatus
    changed: bool
    """Whether the instructions in force are different now."""
    revision: int
    scope: Scope | None = None
    role: str | None = None
    takes_effect: str | None = None
    note: str | None = None
    """Says what was undone or why nothing changed, and which other changes await review."""
    reach: str | None = None
    """Says so when the change goes to every project."""
    current_config: Config
