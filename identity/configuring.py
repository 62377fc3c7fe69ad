"""Changing a profile. Every change is a new revision, and `self_edit` decides whose count."""

import os

from identity import enrolment, profiles
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, fields_set, replace
from identity.model.revisions import SCOPES, Audience, Edit, Revision
from identity.model.text import Json, compact_json, same_json
from identity.presence import Presence
from identity.settings import config_path
from identity.standpoint import Standpoint

CLEARABLE = ("system_prompt", "extra_config")


class Conflict(Refused):
    """The layer changed after the writer read it."""


class Saved(Frozen):
    revision: Revision | None
    is_new: bool = True
    """If not, the edit changed nothing, and this is the revision that says the same, if any."""


def configure(
    standpoint: Standpoint,
    edit: Edit,
    *,
    audience: Audience | None = None,
    scope: str | None = None,
    expected: int | None = None,
    reason: str | None = None,
) -> Saved:
    registry, edit = standpoint.registry, _checked(edit)
    reason = rules.line(reason, "reason", rules.REASON_LIMIT) if reason else None
    status = "applied" if authority(standpoint) == "open" else "pending"
    with registry.store.writing():
        author = _author(standpoint)
        audience = audience or standpoint.audience
        scope = chosen_scope(audience, scope)
        profile = profiles.current(registry, audience)
        head = profile.layer(scope)
        if (
            expected is not None
            and not (head.number if head else 0) <= expected <= profile.revision
        ):
            raise Conflict(
                f"conflict: you expected revision {expected}, but the profile is at revision "
                f"{profile.revision}. Merge your change with the {scope} layer's current content, "
                f"then try again with that revision: {compact_json(content(head))}"
            )
        prompt, extra_config = edited(head, edit)
        if same_json(content(head), {"system_prompt": prompt, "extra_config": extra_config}):
            return Saved(revision=head, is_new=False)
        for proposal in profiles.pending(registry, audience) if status == "pending" else ():
            if (proposal.scope, proposal.edit) == (scope, edit):
                return Saved(revision=proposal, is_new=False)
        revision = Revision(
            number=registry.store.last_revision() + 1,
            uid=new_uid(),
            status=status,
            scope=scope,
            audience=_narrowed(audience, scope),
            site=registry.store.site,
            system_prompt=prompt,
            extra_config=extra_config,
            base=head.number if head else 0,
            edit=edit if status == "pending" else None,
            author=author,
            at=registry.store.now(),
            reason=reason,
        )
        registry.store.save_revision(revision)
        return Saved(revision=revision)


def authority(standpoint: Standpoint) -> str:
    """`open` or `review`; refuses an agent when profiles are locked."""
    registry = standpoint.registry
    mode = registry.settings.self_edit if standpoint.caller.is_agent else "open"
    if mode == "locked":
        raise Refused(
            f'profiles are locked (self_edit = "locked", in {config_path(registry.env)} or '
            "AGENT_ID_SELF_EDIT). Ask the user to make this change with `agent-id config`"
        )
    return mode


def chosen_scope(audience: Audience, scope: str | None) -> str:
    scope = rules.choice(scope or profiles.default_scope(audience), "scope", SCOPES)
    if scope == "project" and not audience.projects:
        raise Refused("there is no project in this directory; use the scope user")
    if scope == "role" and not audience.role:
        raise Refused(
            "there is no role here; use the scope project or user, or name one with --role"
        )
    return scope


def edited(head: Revision | None, edit: Edit) -> tuple[str, Json]:
    """The layer's prompt and object after the edit."""
    prompt = head.system_prompt if head and "system_prompt" not in edit.clear else ""
    extra_config = head.extra_config if head and "extra_config" not in edit.clear else {}
    prompt = edit.system_prompt or prompt
    # An append that is retried, or remembered twice, is kept once.
    if edit.append_prompt and f"\n{edit.append_prompt}\n" not in f"\n{prompt}\n":
        separator = "\n" if prompt and not prompt.endswith("\n") else ""
        appended = prompt + separator + edit.append_prompt
        prompt = rules.bounded(appended, "with that appended, the prompt", rules.PROMPT_LIMIT)
    extra_config = profiles.merge_patch(extra_config, edit.extra_config or {})
    rules.check_json(extra_config, "extra_config, once merged,")
    return prompt, extra_config


def content(revision: Revision | None) -> Json:
    if revision is None:
        return {"system_prompt": "", "extra_config": {}}
    return {"system_prompt": revision.system_prompt, "extra_config": revision.extra_config}


def new_uid() -> str:
    return os.urandom(12).hex()


def _checked(edit: Edit) -> Edit:
    if not fields_set(replace(edit, extra_config=edit.extra_config or None)):
        raise Refused("nothing to change; give system_prompt, append_prompt, extra_config or clear")
    if edit.system_prompt is not None and edit.append_prompt is not None:
        raise Refused("give system_prompt or append_prompt, not both")
    for name in ("system_prompt", "append_prompt"):
        if (text := getattr(edit, name)) is not None:
            rules.bounded(text if text.strip() else "", name, rules.PROMPT_LIMIT)
    rules.check_json(edit.extra_config, "extra_config")
    clear = tuple(rules.choice(name, "the field to clear", CLEARABLE) for name in edit.clear)
    return replace(edit, clear=clear)


def _author(standpoint: Standpoint) -> str:
    """As text, so that history outlives the author's record."""
    caller = standpoint.caller
    if not caller.is_agent:
        return "user"
    if caller.session_id is None:
        return f"an unregistered agent in {caller.harness or 'an unknown client'}"
    presence = Presence(standpoint.registry, ask_herdr=False)
    return enrolment.save(presence, *enrolment.writer(presence, caller)).name


def _narrowed(audience: Audience, scope: str) -> Audience:
    if scope == "user":
        return Audience()
    return audience if scope == "role" else Audience(projects=audience.projects)
