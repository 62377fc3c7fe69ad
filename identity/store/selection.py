"""The filters that a store applies itself, through its indexes."""

from identity.model.frozen import Frozen


class Selection(Frozen):
    ended: bool = False
    """Sessions known to have ended, or the rest. Keeping them apart keeps listings fast."""
    reachable: tuple[str, int] | None = None
    """A process domain and a moment: leave out sessions held elsewhere and not seen since."""
    signalled: tuple[str, str] | None = None
    """A process domain and a state: leave out sessions held only elsewhere that gave another."""
    session_ids: tuple[str, ...] | None = None
    projects: tuple[str, ...] | None = None
    directory: str | None = None
    checkout: str | None = None
    realm: str | None = None
    waiting_on: str | None = None
    text: str | None = None
    """Part of a name, slug, seat, alias or summary, in any case."""
    updated_since: int | None = None
    updated_before: int | None = None
