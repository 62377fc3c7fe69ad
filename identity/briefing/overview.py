"""All that the `watch` screen shows at one moment."""

from identity.activity.log import recently_interrupted
from identity.agents.discover import COUNTED_UP_TO, Query, discover
from identity.agents.me import Me
from identity.agents.presence import Presence
from identity.agents.snapshot import Listing, take_snapshot
from identity.briefing.roster import Roster, draw_up, read_with_the_blocked
from identity.model.clock import MINUTE
from identity.model.frozen import Frozen, replace
from identity.model.revisions import Revision

INTERRUPTED_STAY = 15 * MINUTE


class Overview(Frozen):
    roster: Roster
    """The running agents, and those that were interrupted a short while ago."""
    proposals: list[Revision]
    """The changes to standing instructions that await review."""


def survey(presence: Presence, me: Me, query: Query, listing: Listing) -> Overview:
    # Reading the list files the dead, which the log then has.
    running = read_with_the_blocked(presence, me, query, listing)
    shown = {each.agent.session_id for each in running}
    ids = {each.session_id for each in recently_interrupted(presence, INTERRUPTED_STAY)} - shown
    interrupted = []
    if ids and query.state is None:
        same_filters = replace(query, state="stopped", session_ids=tuple(ids)[:COUNTED_UP_TO])
        interrupted = [
            take_snapshot(presence, a) for a in discover(presence, me.place, same_filters)
        ]
    roster = draw_up(
        presence, me, listing.scope, running + interrupted, listing.truncated, longest=COUNTED_UP_TO
    )
    audience = None if listing.scope == "all" else me.audience
    proposals = presence.registry.store.revisions.history(audience, "pending", any_role=True)
    return Overview(roster=roster, proposals=proposals)
