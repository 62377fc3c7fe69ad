"""What the registry stores about profiles: an append-only history of each layer."""

from collections.abc import Iterable
from typing import Literal, get_args

from identity.model.agent import Agent
from identity.model.frozen import Frozen, replace
from identity.model.projects import shown_project
from identity.model.text import Json, merge_patch, one_line, same_json

Scope = Literal["user", "project", "role", "agent"]
RevisionStatus = Literal["applied", "pending", "approved", "rejected"]
SelfEdit = Literal["open", "review", "locked"]

SCOPES: tuple[Scope, ...] = get_args(Scope)
STATUSES: tuple[RevisionStatus, ...] = get_args(RevisionStatus)
SELF_EDIT_MODES: tuple[SelfEdit, ...] = get_args(SelfEdit)
"""From loosest to tightest."""


USER = "user"
"""The author of a change that no agent made."""


class Audience(Frozen):
    """Whom a profile is for: a project under each of its names, a role, and perhaps one agent."""

    projects: tuple[str, ...] = ()
    role: str | None = None
    agents: tuple[str, ...] = ()
    """The agent's session id, and then those of the agents that it is a subagent of."""

    def joining_order(self, layer: "Layer") -> tuple[int, bool, int]:
        """Return a layer's place in its profile. The agent's own comes after its parent's."""
        depth = self.agents.index(layer.agent) if layer.agent in self.agents else 0
        return *layer.rank[:2], -depth

    def has_role(self, role: str | None) -> bool:
        """Return whether this is its role, in any letter case."""
        return (self.role or "").casefold() == (role or "").casefold()


class Layer(Frozen):
    """One part of a profile. The scope `user` with a role means that role in every project."""

    scope: Scope
    audience: Audience = Audience()

    @property
    def agent(self) -> str:
        """The session id that a layer with the scope `agent` is for, else nothing."""
        return next(iter(self.audience.agents), "")

    @property
    def rank(self) -> tuple[int, bool, str]:
        """How particular it is. A profile has one layer of each rank."""
        return SCOPES.index(self.scope), self.audience.role is not None, self.agent

    @property
    def key(self) -> tuple[Scope, str]:
        """What tells it from the other layers of its project."""
        return self.scope, self.agent or (self.audience.role or "").casefold()


class Edit(Frozen):
    """A change to one layer. `clear` acts first."""

    system_prompt: str | None = None
    append_prompt: str | None = None
    extra_config: Json | None = None
    """A JSON merge patch."""
    clear: tuple[str, ...] = ()


class Revision(Frozen):
    """The whole content of one layer after one change."""

    number: int = 0
    uid: str = ""
    """Unlike the number, the same in every registry that it is imported into."""
    status: RevisionStatus
    """Only `applied` reaches agents. Approval marks a proposal `approved` and adds such a one."""
    layer: Layer
    site: str = ""
    system_prompt: str = ""
    extra_config: Json = {}  # noqa: RUF012
    base: int = 0
    """The layer's revision before this one."""
    edit: Edit | None = None
    """A proposal keeps its edit, to be replayed if the layer has moved on by its approval."""
    author: str
    author_id: str | None = None
    """The session id of an agent that saved it, and so needs no notice of it."""
    at: int
    reason: str | None = None
    undoes: str | None = None
    """The `uid` of the revision that it takes back."""
    joins: str | None = None
    """The `uid` of a revision whose text it brings in, from another project name or registry."""

    @property
    def content(self) -> Json:
        return {"system_prompt": self.system_prompt, "extra_config": self.extra_config}

    @property
    def is_by_an_agent(self) -> bool:
        return self.author != USER and not self.joins

    @property
    def short_author(self) -> str:
        """An agent's name without its realm, for narrow columns."""
        return self.author.partition(" of ")[0]


def audience_of(agent: Agent, projects: tuple[str, ...]) -> Audience:
    return Audience(projects=projects, role=agent.launch.role, agents=agent.lineage)


def heads_of(revisions: Iterable[Revision]) -> dict[tuple[Scope, str], Revision]:
    """Return the newest applied revision of each layer, from one project's, oldest first."""
    return {each.layer.key: each for each in revisions if each.status == "applied"}


def not_undone(applied: list[Revision]) -> list[Revision]:
    """Return the changes among these that none of them takes back."""
    undone = {each.undoes for each in applied}
    # A revision that only carried a text over to an empty layer is nobody's change.
    changes = [each for each in applied if each.base or not each.joins]
    return [each for each in changes if each.undoes is None and each.uid not in undone]


def joined(first: Revision, second: Revision, ancestor: Revision | None = None) -> Revision:
    """Return `first` with the lines of `second` that it lacks, and with the keys of `second`.

    What their common `ancestor` had and either has dropped was dropped on purpose, and stays out.
    """
    ours, theirs, was = (
        each.system_prompt.split("\n") if each else [] for each in (first, second, ancestor)
    )
    kept = [line for line in ours if line in theirs or line not in was or not line.strip()]
    added = [line for line in theirs if line not in ours and line not in was]
    text = "\n".join(filter(None, ("\n".join(lines).strip("\n") for lines in (kept, added))))
    before = ancestor.extra_config if ancestor else {}
    changed = {k: v for k, v in second.extra_config.items() if not same_json(v, before.get(k))}
    patch = dict.fromkeys(before.keys() - second.extra_config.keys()) | changed
    config = merge_patch(first.extra_config, patch)
    return replace(first, system_prompt=text, extra_config=config, joins=second.uid)


class InstructionChange(Frozen):
    """A change that an agent made to standing instructions, as the user is shown it."""

    revision: Revision
    text: str
    """What it added or took out, on one line."""

    @property
    def at(self) -> int:
        return self.revision.at

    @property
    def audience(self) -> str:
        audience = self.revision.layer.audience
        if audience.agents:
            return "this agent alone"
        where = shown_project(audience.projects[0]) if audience.projects else "every project"
        if not audience.projects and self.revision.layer.scope != "user":
            where = "no project"
        return one_line(f"{audience.role} in {where}" if audience.role else where)

    def to_dict(self) -> Json:
        """Return the keys that a change of state has too, and its own under `instructions`."""
        revision = self.revision
        own = {"revision": revision.number, "scope": revision.layer.scope, "for": self.audience}
        return {
            "session_id": revision.author_id or "",
            "name": revision.author,
            "state": "working",
            "state_reason": "instructions",
            "instructions": own | {"text": self.text},
        }
