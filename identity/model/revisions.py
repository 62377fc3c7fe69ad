"""What the registry stores about profiles: an append-only history of each layer."""

from identity.model.frozen import Frozen
from identity.model.text import Json

SCOPES = ("user", "project", "role")  # the order in which layers join
STATUSES = ("applied", "pending", "approved", "rejected")


class Audience(Frozen):
    """Whom a profile is for: a project under each of its names, and a role."""

    projects: tuple[str, ...] = ()
    role: str | None = None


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
    """Unlike the number, the same in every registry it is imported into."""
    status: str
    """Only `applied` reaches a context. Approval marks a proposal `approved` and adds one."""
    scope: str
    audience: Audience
    site: str = ""
    system_prompt: str = ""
    extra_config: Json = {}  # noqa: RUF012
    base: int = 0
    """The layer's revision before this one."""
    edit: Edit | None = None
    """A proposal keeps its edit, to be replayed if the layer has moved on by its approval."""
    author: str
    at: int
    reason: str | None = None
