"""What an agent is told as it starts. Of its neighbours, that is only names and a count."""

from collections.abc import Sequence

from identity.agents.discover import AgentLists
from identity.git.project import Place
from identity.model.agent import Agent, Name
from identity.model.text import compact_json, counted, one_line
from identity.profiles.layers import Profile
from identity.sources.settings import load_settings
from identity.sources.texts import passage
from identity.sources.variables import Environment
from identity.store.store import Store

_NAMES_IN_A_WARNING = 3
_LONGEST_NAME_PART = 24


def start_context(introduction: list[str], profile: Profile | None, limit: int) -> str:
    """Join the two within `limit` bytes. Instructions are never cut, only left for `prime`."""
    head = "\n".join([*introduction, _text("tools")]) if introduction else None
    prompt, extra_config = profile_passages(profile) if profile else (None, None)
    for parts in (
        (head, prompt, extra_config),
        (head, prompt, extra_config and _text("extra-too-long")),
        (head, profile and _text("too-long", revision=profile.revision)),
    ):
        context = "\n\n".join(filter(None, parts))
        if len(context.encode()) <= limit:
            break
    return context


def introduce(store: Store, agent: Agent) -> list[str]:
    """Return the lines that tell an agent who it is."""
    launch = agent.launch
    parent = store.agents.get_if_readable(launch.parent)
    lines = [
        _text("name", name=safe_name(agent.name)),
        parent and _text("subagent", parent=safe_name(parent.name)),
        launch.seat and _text("seat", seat=launch.seat),
        launch.role and _text("role", role=launch.role),
    ]
    return [line for line in lines if line]


def settings_fault(env: Environment) -> list[str]:
    """Return a line that has the agent pass a fault on, since not every harness can show one."""
    return [_text("settings-fault", fault=one_line(each)) for each in load_settings(env).faults[:1]]


def describe_neighbours(lists: AgentLists, agent: Agent, place: Place) -> str:
    others = lists.neighbours(place, agent.session_id)
    count = counted(len(others.agents), "other agent") + (" or more" if others.truncated else "")
    warning = checkout_warning(lists, agent, place) if others.agents else None
    return "\n".join(filter(None, (_text(f"neighbours-{others.scope}", count=count), warning)))


def describe_no_neighbours(place: Place) -> str:
    return _text("neighbours-repo" if place.projects else "neighbours-all", count="0 other agents")


def checkout_warning(lists: AgentLists, agent: Agent, place: Place) -> str | None:
    others = lists.in_checkout(place, agent, _NAMES_IN_A_WARNING + 1)
    return _text("same-checkout", names=list_names(others)) if others else None


def list_names(agents: Sequence[Agent]) -> str:
    names = ", ".join(sorted(safe_name(each.name) for each in agents[:_NAMES_IN_A_WARNING]))
    return f"{names} and others" if len(agents) > _NAMES_IN_A_WARNING else names


def profile_passages(profile: Profile) -> tuple[str | None, str | None]:
    """Return the prompt and the object, each under its heading."""
    if not profile.heads:
        return None, None
    # An emptied profile is announced too: a resumed conversation still holds the older text.
    key = "profile" if profile.system_prompt else "no-profile"
    prompt = _text(key, revision=profile.revision, prompt=profile.system_prompt)
    extra_config = profile.extra_config
    return prompt, _text("extra", json=compact_json(extra_config)) if extra_config else None


def safe_name(name: Name) -> str:
    """Return a name, or its first part if the rest is long enough to hold an instruction."""
    if max(map(len, (name.first, name.family, name.realm))) <= _LONGEST_NAME_PART:
        return str(name)
    return name.first if len(name.first) <= _LONGEST_NAME_PART else _text("unnamed")


def _text(key: str, **values: object) -> str:
    return passage("start", key, **values)
