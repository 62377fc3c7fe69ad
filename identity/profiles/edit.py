"""Changing a profile. Every change is a new revision, and `self_edit` decides whose count."""

import re

from identity.agents.presence import Presence
from identity.agents.register import begin_write
from identity.agents.saving import save
from identity.callers.caller import Caller
from identity.git.project import Place
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, fields_set, replace
from identity.model.revisions import USER, Audience, Edit, Layer, Revision, RevisionStatus
from identity.model.text import Json, compact_json, merge_patch, same_json
from identity.profiles.layers import Profile, read_profile
from identity.profiles.unheard import mark_unheard
from identity.projects.following import follow_repository
from identity.sources.settings import config_path, load_settings
from identity.store.registry import Registry
from identity.store.store import Store

_OUTPUT_OF_SHOW = r"^== \w+ layer.*, revision \d+ by |^No standing instructions apply here\. Add"
CLEARABLE = ("system_prompt", "extra_config")


class Conflict(Refused):
    """The layer changed after the writer read it."""


class Change(Frozen):
    edit: Edit
    layer: Layer
    audience: Audience
    """Whose profile `expected_revision` was read from."""
    expected_revision: int | None = None
    reason: str | None = None
    undoes: str | None = None


class Saved(Frozen):
    revision: Revision | None
    is_new: bool = True
    """If not, the edit changed nothing, and `revision` is the one that says the same, if any."""
    to_be_told: int = 0
    """How many running agents will hear of it."""


def configure(registry: Registry, caller: Caller, place: Place, change: Change) -> Saved:
    store, layer = registry.store, change.layer
    edit = _check(change.edit, _longest_prompt(store, change))
    reason = rules.line(change.reason, "reason", rules.REASON_LIMIT) if change.reason else None
    status = status_of_changes_by(caller)
    is_anothers = caller.is_reserved or layer.agent != caller.session_id
    if caller.is_agent and layer.scope == "agent" and is_anothers:
        raise Refused(
            "an agent cannot change the instructions of another agent alone; ask the user to run "
            "`agent-id config set --agent`"
        )
    follow_repository(registry, place)
    with store.writing(exclusive=True):
        author = _name_author(registry, caller)
        profile = read_profile(store, change.audience)
        head = profile.head_of(layer)
        if head and layer.audience.role:  # One layer, however its role is spelt this time.
            layer = replace(layer, audience=replace(layer.audience, role=head.layer.audience.role))
        _check_expectation(change, profile)
        prompt, extra_config = apply_edit(head, edit)
        if same_json(content_of(head), {"system_prompt": prompt, "extra_config": extra_config}):
            return Saved(revision=head, is_new=False)
        for proposal in store.revisions.history(change.audience, "pending"):
            is_same_edit = same_json(fields_set(proposal.edit or Edit()), fields_set(edit))
            if is_same_edit and (proposal.status, proposal.layer.rank) == (status, layer.rank):
                return Saved(revision=proposal, is_new=False)
        revision = Revision(
            status=status,
            layer=layer,
            site=store.site,
            system_prompt=prompt,
            extra_config=extra_config,
            base=head.number if head else 0,
            edit=edit if status == "pending" else None,
            author=author,
            author_id=caller.session_id if caller.is_agent and status == "applied" else None,
            at=store.now(),
            reason=reason,
            undoes=change.undoes,
        )
        revision = store.revisions.add(revision)
        if caller.is_agent and status == "applied" and layer.scope == "user":
            store.memos.put("unseen revision", str(revision.number))
        told = mark_unheard(store, Presence(registry), revision) if status == "applied" else 0
        return Saved(revision=revision, to_be_told=told)


def status_of_changes_by(caller: Caller) -> RevisionStatus:
    """Return `applied` or `pending`. Refuse an agent when profiles are locked."""
    env = caller.sender.env
    settings = load_settings(env)
    mode = settings.self_edit if caller.is_agent else "open"
    if mode == "locked" and settings.faults:
        raise Refused(f"profiles are locked. Ask the user to mend this: {settings.faults[0]}")
    if mode == "locked":
        raise Refused(
            f'profiles are locked (self_edit = "locked", in {config_path(env)} or '
            "AGENT_ID_SELF_EDIT). Ask the user to make this change with `agent-id config`"
        )
    return "applied" if mode == "open" else "pending"


def apply_edit(head: Revision | None, edit: Edit) -> tuple[str, Json]:
    """Return the layer's prompt and object after the edit."""
    prompt = head.system_prompt if head and "system_prompt" not in edit.clear else ""
    extra_config = head.extra_config if head and "extra_config" not in edit.clear else {}
    prompt = edit.system_prompt or prompt
    # An append that is retried, or remembered twice, is kept once.
    if edit.append_prompt and f"\n{edit.append_prompt}\n" not in f"\n{prompt}\n":
        separator = "\n" if prompt and not prompt.endswith("\n") else ""
        appended = prompt + separator + edit.append_prompt
        prompt = rules.bounded(appended, "with that appended, the prompt", rules.PROMPT_LIMIT)
    extra_config = merge_patch(extra_config, edit.extra_config or {})
    rules.check_json(extra_config, "extra_config, once merged,")
    return prompt, extra_config


def content_of(revision: Revision | None) -> Json:
    return revision.content if revision else {"system_prompt": "", "extra_config": {}}


def _longest_prompt(store: Store, change: Change) -> int:
    """Return the limit on a layer's text. One that was joined past the usual can still be cut."""
    if len(change.edit.system_prompt or "") <= rules.PROMPT_LIMIT:
        return rules.PROMPT_LIMIT
    history = store.revisions.history(change.layer.audience, "applied")
    lengths = [len(each.system_prompt) for each in history if each.layer.key == change.layer.key]
    return max([rules.PROMPT_LIMIT, *lengths])


def _check(edit: Edit, limit: int) -> Edit:
    if not fields_set(replace(edit, extra_config=edit.extra_config or None)):
        raise Refused(
            "nothing to change; give system_prompt, append_prompt, extra_config, clear or undo"
        )
    if edit.system_prompt is not None and edit.append_prompt is not None:
        raise Refused("give system_prompt or append_prompt, not both")
    if edit.system_prompt is not None:
        rules.prompt(edit.system_prompt, "system_prompt", limit)
    if edit.append_prompt is not None:
        rules.prompt(edit.append_prompt, "append_prompt")
    text = edit.system_prompt or edit.append_prompt or ""
    if re.search(_OUTPUT_OF_SHOW, text, re.MULTILINE):
        raise Refused(
            "the text holds the headings that `agent-id config show` prints; get the instructions "
            "alone with `agent-id config show --raw`"
        )
    rules.check_json(edit.extra_config, "extra_config")
    clear = tuple(rules.choice(name, "the field to clear", CLEARABLE) for name in edit.clear)
    return replace(edit, clear=clear)


def _check_expectation(change: Change, profile: Profile) -> None:
    head, expected = profile.head_of(change.layer), change.expected_revision
    if expected is not None and not (head.number if head else 0) <= expected <= profile.revision:
        raise Conflict(
            f"conflict: you expected revision {expected}, but the profile is at revision "
            f"{profile.revision}. Merge your change with the {change.layer.scope} layer's current "
            f"content, then try again with that revision: {compact_json(content_of(head))}"
        )


def _name_author(registry: Registry, caller: Caller) -> str:
    """Return the author as text, so that the history outlives the author's record."""
    if not caller.is_agent:
        return USER
    if caller.session_id is None:
        return f"an unregistered agent in {caller.harness or 'an unknown client'}"
    presence = Presence(registry)
    return str(save(registry.store, presence, *begin_write(registry, presence, caller)).name)
