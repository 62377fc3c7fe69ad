"""The answers an agent gets about itself: `whoami`, `prime` and the result of `configure`."""

from collections.abc import Callable

from identity import briefing, discovery, profiles, views
from identity.caller import Caller
from identity.model.errors import AgentIdError
from identity.model.revisions import Audience, Revision
from identity.model.rules import PROMPT_LIMIT
from identity.model.text import Json, without_empty
from identity.presence import Presence
from identity.registry import Registry
from identity.standpoint import Standpoint
from identity.texts import document, passage


def whoami(presence: Presence, standpoint: Standpoint) -> Json:
    agent, registry, audience = standpoint.agent, standpoint.registry, standpoint.audience
    profile = profiles.current(registry, audience)
    label, compose_fault = standpoint.lenient_label()
    warnings = (briefing.checkout_warning(presence, standpoint), compose_fault)
    waiters = discovery.waiting_for(presence, agent) if agent else []
    return without_empty(
        {
            "registered": agent is not None,
            "label": label,
            "source": standpoint.caller.source,
            "next_step": None if agent else next_step(standpoint.caller),
            "identity": agent and views.agent_view(presence, agent),
            "warnings": [warning for warning in warnings if warning],
            "waited_on_by": [waiter.name for waiter in waiters],
            "current_config": profiles.config_view(profile),
            "self_modification": _self_modification(standpoint, audience, profile),
        }
    )


def next_step(caller: Caller) -> str:
    """For one with no record. Under a daemon it may well have one, and only not be known here."""
    return _text("ask-the-tool" if caller.shared and not caller.session_id else "register")


def prime(registry: Registry, find_caller: Callable[[], Caller], *, prelude: bool = False) -> str:
    """The guide, with what is known of the caller. A broken registry only shortens it."""
    try:
        standpoint = Standpoint(registry, find_caller())
        lines = briefing.introduction(Presence(registry, ask_herdr=False), standpoint)
        profile = briefing.profile_passages(profiles.current(registry, standpoint.audience))
        personal = ["\n".join(lines) or next_step(standpoint.caller), *filter(None, profile)]
    except AgentIdError as error:
        personal = [_text("unavailable", fault=error)]
    reference = [] if prelude else [document("commands")]
    return "\n\n".join(["# agent-id", *personal, document("guide"), *reference])


def configured(standpoint: Standpoint, revision: Revision | None, audience: Audience) -> Json:
    """What became of a change."""
    profile = profiles.current(standpoint.registry, audience)
    status = revision.status if revision else "applied"
    number = revision.number if revision else profile.revision
    return without_empty(
        {
            "status": status,
            "revision": number,
            "scope": revision and revision.scope,
            "takes_effect": None if status == "rejected" else _text(status, revision=number),
            "current_config": profiles.config_view(profile),
        }
    )


def _self_modification(
    standpoint: Standpoint, audience: Audience, profile: profiles.Profile
) -> Json:
    registry, scope = standpoint.registry, profiles.default_scope(audience)
    mode = registry.settings.self_edit
    layer = profile.layer(scope)
    room = PROMPT_LIMIT - (len(layer.system_prompt) + 1 if layer else 0)
    example = {"scope": scope, "append_prompt": _text("example"), "reason": _text("example-reason")}
    is_full = room < len(example["append_prompt"])
    if is_full and layer:
        del example["append_prompt"]
        example["system_prompt"] = layer.system_prompt
    steps = [
        _text(f"layer-{scope}", role=audience.role),
        _text("full" if is_full else "append", room=room),
        _text("replace", revision=profile.revision),
    ]
    steps = [*([] if mode == "locked" else steps), _text(mode, scope=scope)]
    if waiting := profiles.pending(registry, audience):
        steps.append(_text("awaiting", revisions=", ".join(str(each.number) for each in waiting)))
    return {
        "tool": "configure",
        "scope": scope,
        "self_edit": mode,
        "example_arguments": example,
        "instructions": " ".join(steps),
    }


def _text(key: str, **values: object) -> str:
    return passage("replies", key, **values)
