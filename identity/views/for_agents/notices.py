"""What a running agent is told unasked: what has changed since it was last told, and no more."""

from collections.abc import Sequence

from identity.model.agent import Agent
from identity.model.events import KnownToAgent
from identity.model.frozen import replace
from identity.model.revisions import Revision
from identity.profiles.layers import Profile
from identity.sources.texts import passage
from identity.store.store import Store
from identity.views.for_agents.start import list_names, start_context


def has_news_in(store: Store, agent: Agent, told: KnownToAgent, profile: Profile) -> bool:
    """Return whether somebody else has made the instructions differ from what the agent knows."""
    unchanged, authors = set(told.revisions), set[str]()
    for head in profile.heads:
        revision: Revision | None = head
        while revision and revision.number not in told.revisions and len(authors) < 2:
            authors.add("agent" if revision.author_id == agent.session_id else "others")
            revision = store.revisions.get(revision.base) if revision.base else None
        unchanged.discard(revision.number if revision else 0)
    if "agent" in authors:  # It knows its own change, even if the text is now as it was told.
        return "others" in authors or bool(unchanged)  # or a layer applies no more
    return profile.checksum != told.instructions


def changed_instructions(profile: Profile, limit: int) -> str:
    heading = _text("instructions")
    text = start_context([], profile, limit - len(heading) - 1)
    return f"{heading} {text or _text('no-instructions')}"


def new_role(role: str | None) -> str:
    return _text("role", role=role) if role else _text("no-role")


def instructions_replaced() -> str:
    """Return the notice for a harness in which the new start context has replaced the old."""
    return _text("instructions-replaced")


def neighbours_now(now: str) -> str:
    return _text("neighbours", now=now)


def about_waiters(waiters: Sequence[Agent], told: KnownToAgent) -> tuple[str, KnownToAgent]:
    new = [each for each in waiters if each.session_id not in told.waiters]
    told = replace(told, waiters=tuple(sorted(each.session_id for each in waiters)))
    return _text("waited-for", names=list_names(new)) if new else "", told


def _text(key: str, **values: object) -> str:
    return passage("notices", key, **values)
