"""Noting for an agent what somebody else has done with its uncommitted edits."""

from collections import defaultdict
from collections.abc import Sequence

from identity.agents.saving import amend
from identity.edits.calls import Call, cause_of
from identity.edits.neighbours import Authors
from identity.git.checkout import Checkout
from identity.git.refs import modified_at
from identity.model.edits import EditedFile, NewsKind, WorkNews
from identity.model.frozen import replace
from identity.store.store import Store

_FILES_NAMED = 5

Changed = list[tuple[EditedFile, EditedFile]]
"""Edits as they were stored, and as they are."""


def leave_news(
    store: Store, authors: Authors, checkout: Checkout, calls: Sequence[Call], changed: Changed
) -> None:
    """Note the news in a look's findings. The transaction must have locked the edits' agents."""
    lost: dict[tuple[str, WorkNews], list[str]] = defaultdict(list)
    for old, new in changed:
        if news := _news_of(authors, checkout, calls, old, new):
            lost[new.session_id, news].append(new.path)
    for session_id in {new.session_id for old, new in changed if old.stash and not new.stash}:
        withdraw_news(store, session_id, "stashed")
    for (session_id, news), paths in lost.items():
        add_news(store, session_id, replace(news, files=tuple(sorted(paths)), count=len(paths)))


def add_news(store: Store, session_id: str, news: WorkNews) -> None:
    """Add to a running agent's news. What one neighbour has done in one way is a single item."""
    if (agent := store.agents.get_to_change(session_id)) and not agent.life.ended:
        items = {(each.kind, each.by): each for each in agent.work_news}
        earlier = items.get((news.kind, news.by), WorkNews(kind=news.kind))
        files = tuple(dict.fromkeys((*earlier.files, *news.files)))
        count = earlier.count + news.count - len({*earlier.files} & {*news.files})
        items[news.kind, news.by] = replace(news, files=files[:_FILES_NAMED], count=count)
        amend(store, replace(agent, work_news=tuple(items.values())), agent)


def withdraw_news(store: Store, session_id: str, kind: NewsKind) -> None:
    """Take back what an agent has yet to hear of work that is now in its files again."""
    if (agent := store.agents.get_to_change(session_id)) and agent.work_news:
        # An agent's command that threw work away is known, and is not taken back.
        rest = tuple(n for n in agent.work_news if n.kind != kind or (kind == "discarded" and n.by))
        amend(store, replace(agent, work_news=rest), agent)


def _news_of(
    authors: Authors, checkout: Checkout, calls: Sequence[Call], old: EditedFile, new: EditedFile
) -> WorkNews | None:
    was_in_the_file = old.is_open and (old.is_checked or old.source != "report")
    if not was_in_the_file or new.is_open or new.is_ignored:
        return None
    kind: NewsKind = "stashed" if new.stash else "discarded"
    if new.commit != old.commit and new.status == "committed":
        moved_at = max(modified_at(f"{checkout.git_dir}/{each}") for each in ("logs/HEAD", "index"))
        kind, call = "committed", cause_of(calls, moved_at)
    elif new.changed_at == old.changed_at:  # Its own edit put the file back as it was.
        return None
    else:
        call = cause_of(calls, new.changed_at, new.path)
    if call is None:  # A commit by the user is no news.
        return None if kind == "committed" else WorkNews(kind=kind)
    is_own = authors.are_related(call.session_id, old.session_id)
    return None if is_own else WorkNews(kind=kind, by=call.session_id)
