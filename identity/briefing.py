"""What an agent is told unasked, as it starts. Of its neighbours, only names and a count."""

from identity import discovery, profiles
from identity.model.text import compact_json, counted
from identity.presence import Presence
from identity.standpoint import Standpoint
from identity.texts import passage

CONTEXT_BYTES = 9900  # Claude Code and Codex cut a hook's context at about 10,000

_NAMES_IN_A_WARNING = 3


def start_context(presence: Presence, standpoint: Standpoint) -> str:
    head = "\n".join([*introduction(presence, standpoint), _text("tools")])
    profile = profiles.current(standpoint.registry, standpoint.audience)
    prompt, extra_config = profile_passages(profile)
    for parts in ((prompt, extra_config), (prompt, extra_config and _text("extra-too-long"))):
        context = "\n\n".join(part for part in (head, *parts) if part)
        if len(context.encode()) <= CONTEXT_BYTES:
            return context
    return f"{head}\n\n{_text('too-long', revision=profile.revision)}"


def introduction(presence: Presence, standpoint: Standpoint) -> list[str]:
    agent = standpoint.agent
    if agent is None:
        return []
    parent = standpoint.registry.store.get(agent.parent) if agent.parent else None
    others = discovery.neighbours(presence, standpoint)
    count = counted(len(others.agents), "other agent") + (" or more" if others.truncated else "")
    lines = [
        _text("name", name=agent.name),
        parent and _text("subagent", parent=parent.name),
        agent.seat and _text("seat", seat=agent.seat),
        agent.role and _text("role", role=agent.role),
        _text(f"neighbours-{others.scope}", count=count),
        checkout_warning(presence, standpoint),
    ]
    return [line for line in lines if line]


def checkout_warning(presence: Presence, standpoint: Standpoint) -> str | None:
    rivals = discovery.sharing_checkout(presence, standpoint, _NAMES_IN_A_WARNING + 1)
    names = ", ".join(sorted(agent.name for agent in rivals[:_NAMES_IN_A_WARNING]))
    more = " and others" if len(rivals) > _NAMES_IN_A_WARNING else ""
    return _text("same-checkout", names=names + more) if rivals else None


def profile_passages(profile: profiles.Profile) -> tuple[str | None, str | None]:
    """The prompt and the object, each under its heading."""
    if not profile.layers:
        return None, None
    # An emptied profile is announced too: a resumed conversation still holds the older text.
    key = "profile" if profile.system_prompt else "no-profile"
    prompt = _text(key, revision=profile.revision, prompt=profile.system_prompt)
    extra_config = profile.extra_config
    return prompt, _text("extra", json=compact_json(extra_config)) if extra_config else None


def _text(key: str, **values: object) -> str:
    return passage("start", key, **values)
