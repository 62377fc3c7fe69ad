"""What the registry stores about profiles: an append-only history of each layer."""

from typing import Literal, get_args

from identity.model.frozen import Frozen
from identity.model.text import Json

Scope = Literal["user", "project", "role"]
RevisionStatus = Literal["applied", "pending", "approved", "rejected"]
SelfEdit = Literal["open", "review", "locked"]

SCOPES: tuple[Scope, ...] = get_args(Scope)
STATUSES: tuple[RevisionStatus, ...] = get_args(RevisionStatus)
SELF_EDIT_MODES: tuple[SelfEdit, ...] = get_args(SelfEdit)
"""From loosest to tightest."""


class Audience(Frozen):
    """Whom a profile is for: a project under each of its names, and a role."""

    projects: tuple[str, ...] = ()
    role: str | None = None

    def has_role(self, role: str | None) -> bool:
        """Return whether this is its role, in any letter case."""
        return (self.role or "").casefold() == (role or "").casefold()


class Layer(Frozen):
    """One part of a profile. The scope `user` with a role means that role in every project."""

    scope: Scope
    audience: Audience = Audience()

    @property
    def rank(self) -> tuple[int, bool]:
        """Its place in the joining order, from general to particular. A profile has one of each."""
        return SCOPES.index(self.scope), self.audience.role is not None


class Edit(Frozen):
    """A change to one layer. `clear` acts first."""

    system_prompt: str | None = None
    append_prompt: str | None = None
    extra_config: Json | None = None
    """A JSON merge patch."""
    clear: tuple[str, ...] = ()


class Revision(Frozen):
    """The whole content of one layer after one change."""

    number: int
    uid: str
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

    @property
    def short_author(self) -> str:
        """An agent's name without its realm, for narrow columns."""
        return self.author.partition(" of ")[0]
