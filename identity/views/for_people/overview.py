"""All that the `watch` screen shows at one moment."""

from identity.agents.discover import COUNTED_UP_TO, Query
from identity.agents.log import recently_interrupted
from identity.agents.presence import Presence
from identity.model.clock import MINUTE
from identity.model.frozen import Frozen, replace
from identity.model.revisions import InstructionChange, Revision
from identity.store.store import Store
from identity.views.roster import Roster

INTERRUPTED_STAY = 15 * MINUTE


class Overview(Frozen):
    roster: Roster
    """The running agents, and those that were interrupted a short while ago."""
    proposals: list[Revision]
    """The changes to standing instructions that await review."""
    unseen: list[InstructionChange]
    """What agents have saved for every project since the user last looked."""
    faults: tuple[str, ...]
    """In the settings."""
    lost: int
    """If nobody is running, how many agents `resume --all` would bring back."""


def interrupted_query(store: Store, presence: Presence, query: Query) -> Query | None:
    """Return the query for the agents that pass its filters and were interrupted a while ago."""
    agents = recently_interrupted(store, presence, INTERRUPTED_STAY)[:COUNTED_UP_TO]
    ids = tuple(each.session_id for each in agents)
    return replace(query, state="stopped", session_ids=ids) if ids and not query.state else None
