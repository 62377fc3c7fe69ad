"""How profiles appear in replies."""

from typing import TYPE_CHECKING

from identity.model.frozen import Frozen
from identity.model.projects import shown_project
from identity.model.results import Config, Configured, LayerInfo, SelfModification
from identity.model.revisions import Audience, InstructionChange, Layer, Revision, SelfEdit
from identity.model.rules import PROMPT_LIMIT
from identity.profiles.layers import Profile, choose_layer, default_scope
from identity.sources.texts import passage

if TYPE_CHECKING:
    from identity.profiles.edit import Change


class ProfileUpdate(Frozen):
    """What became of a change."""

    revision: Revision | None
    """The new revision. If nothing changed, the one that says the same already, if any."""
    is_new: bool
    change: "Change | None"
    """What was asked for, unless a proposal was approved or rejected."""
    earlier: Revision | None
    """What a new revision took the place of."""
    proposals: list[Revision]
    audience: Audience
    profile: Profile
    """The audience's profile afterwards."""
    to_be_told: int = 0
    undone: InstructionChange | None = None
    passed_over: Revision | None = None
    """A newer change that an undo has left alone, since it is for another role."""

    @property
    def has_changed(self) -> bool:
        return self.is_new and self.revision is not None and self.revision.status == "applied"


def config(profile: Profile) -> Config:
    prompt = profile.system_prompt
    return Config(
        system_prompt=prompt,
        system_prompt_length=len(prompt),
        extra_config=profile.extra_config,
        revision=profile.revision,
        layers=tuple(map(layer_info, profile.heads)),
    )


def layer_info(revision: Revision) -> LayerInfo:
    audience = revision.layer.audience
    return LayerInfo(
        scope=revision.layer.scope,
        project=shown_project(audience.projects[0]) if audience.projects else None,
        role=audience.role,
        agent=revision.layer.agent or None,
        revision=revision.number,
        system_prompt=revision.system_prompt,
        extra_config=revision.extra_config,
    )


def configured(update: ProfileUpdate) -> Configured:
    revision = update.revision
    status = revision.status if revision else "applied"
    number = revision.number if revision else update.profile.revision
    will_act = update.has_changed or status == "pending"
    return Configured(
        status=status,
        changed=update.has_changed,
        revision=number,
        scope=revision and revision.layer.scope,
        role=revision and revision.layer.audience.role,
        takes_effect=_text(status, revision=number) if will_act else None,
        note=note(update),
        reach=_reach(update) if will_act else None,
        current_config=config(update.profile),
    )


def became(role: str | None, profile: Profile, *, has_changed: bool) -> Configured:
    has_own = any(each.layer.audience.role and each.system_prompt for each in profile.heads)
    return Configured(
        status="applied",
        changed=has_changed,
        revision=profile.revision,
        role=role,
        takes_effect=_text("became"),
        note=_text("empty-role", role=role) if role and not has_own else None,
        current_config=config(profile),
    )


def note(update: ProfileUpdate) -> str | None:
    """Return what was undone or why nothing changed, and which other changes still await review."""
    revision, change, sentences = update.revision, update.change, []
    if change and not update.is_new and not (revision and revision.status == "pending"):
        has_text = revision and (revision.system_prompt or revision.extra_config)
        key = "unchanged" if has_text else "unchanged-empty"
        sentences.append(_text(key, layer=name_layer(change.layer)))
        sentences += [
            _text("held-elsewhere", field=field, layer=name_layer(head.layer))
            for field in change.edit.clear
            for head in update.profile.heads
            if head.layer.rank != change.layer.rank and getattr(head, field.strip().lower())
        ]
    if (undone := update.undone) and update.has_changed:
        number, author = undone.revision.number, undone.revision.author
        sentences.append(_text("undone", revision=number, author=author, text=undone.text))
    if newer := update.passed_over:
        role = newer.layer.audience.role
        sentences.append(_text("passed-over", revision=newer.number, role=role))
    own = revision.number if revision else 0
    if others := [str(each.number) for each in update.proposals if each.number != own]:
        sentences.append(_text("awaiting", revisions=", ".join(others)))
    return " ".join(sentences) or None


def name_layer(layer: Layer) -> str:
    role = layer.audience.role
    return f"{layer.scope} layer" + (
        f" of the role {role}" if role and layer.scope == "user" else ""
    )


def _reach(update: ProfileUpdate) -> str | None:
    """Return a warning for a change that goes to every project."""
    audience = update.revision and update.revision.layer.audience
    is_everywhere = audience and not (audience.projects or audience.agents)
    return _text("everywhere") if is_everywhere else None


def self_modification(
    audience: Audience, profile: Profile, proposals: list[Revision], mode: SelfEdit
) -> SelfModification:
    """Explain how this agent changes its instructions, with a call that it can copy."""
    scope = default_scope(audience)
    head = profile.head_of(choose_layer(audience, scope)) if audience.projects else None
    room = PROMPT_LIMIT - (len(head.system_prompt) + 1 if head else 0)
    example = {"scope": scope, "append_prompt": _text("example"), "reason": _text("example-reason")}
    is_full = room < len(example["append_prompt"])
    if is_full and head:
        del example["append_prompt"]
        example["system_prompt"] = head.system_prompt
    steps = [
        _text(f"layer-{scope}" if audience.projects else "layer-none", role=audience.role),
        _text("full" if is_full else "append", room=room),
        _text("replace", revision=profile.revision),
    ]
    steps = [*([] if mode == "locked" else steps), _text(mode, scope=scope)]
    if proposals:
        steps.append(_text("awaiting", revisions=", ".join(str(each.number) for each in proposals)))
    return SelfModification(
        tool="configure",
        scope=scope,
        self_edit=mode,
        example_arguments=example,
        instructions=" ".join(steps),
    )


def _text(key: str, **values: object) -> str:
    return passage("replies", key, **values)
