"""A list of agents as the Rust agent-id prints it, for pipes."""

from identity.cli.output import print_fields
from identity.discovery import Listing
from identity.presence import Presence


def print_listing(presence: Presence, listing: Listing) -> None:
    for agent in listing.agents:
        fields = [agent.name, agent.session_id, f"state:{presence.state(agent).value}"]
        if agent.summary:
            fields.append(f"summary:{agent.summary.text}")
        if agent.cwd:
            fields.append(f"cwd:{agent.cwd}")
        for pane in presence.locations(agent):
            workspace = pane.get("workspace_label", pane["workspace_id"])
            fields.append(
                f"herdr:{pane['agent_status']} pane:{pane['pane_id']} workspace:{workspace}"
            )
        print_fields(*fields)
    if not listing.agents:
        print("(no identities)")
