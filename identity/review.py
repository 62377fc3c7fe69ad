"""The user's say over profiles: approving or rejecting a proposal, and rolling back."""

from identity import profiles
from identity.configuring import CLEARABLE, Conflict, Saved, configure, edited, new_uid
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.records import is_path
from identity.model.revisions import Audience, Edit, Revision
from identity.model.text import same_json
from identity.registry import Registry
from identity.standpoint import Standpoint


def revision_numbered(registry: Registry, number: int) -> Revision:
    revision = registry.store.revision(number) if 0 < number < 2**63 else None
    if revision is None:
        raise Refused(f"there is no revision {number}; `agent-id config history --all` lists them")
    return revision


def layer_now(standpoint: Standpoint, revision: Revision) -> tuple[Audience, Revision | None]:
    """A revision's audience as it is named today, and its layer's current revision."""
    audience, here = revision.audience, standpoint.place.projects
    if audience.projects and audience.projects[0] in here:
        audience = replace(audience, projects=here)
    elif audience.projects and revision.site != standpoint.registry.store.site:
        if is_path(audience.projects[0]):
            raise Refused(
                f"revision {revision.number} is for a directory on another machine; run this there"
            )
        audience = replace(audience, projects=audience.projects[:1])
    return audience, profiles.current(standpoint.registry, audience).layer(revision.scope)


def before_and_after(standpoint: Standpoint, number: int) -> tuple[Revision | None, Revision]:
    """What a revision changed; for a pending one, what approving it now would change."""
    revision = revision_numbered(standpoint.registry, number)
    if revision.status != "pending":
        return standpoint.registry.store.revision(revision.base), revision
    head = layer_now(standpoint, revision)[1]
    prompt, extra_config = edited(head, revision.edit or Edit())
    return head, replace(revision, system_prompt=prompt, extra_config=extra_config)


def approve(standpoint: Standpoint, number: int, *, force: bool = False) -> Revision:
    store = standpoint.registry.store
    with store.writing():
        proposal = _proposal(standpoint, number, "approve")
        audience, head = layer_now(standpoint, proposal)
        edit, base = proposal.edit or Edit(), head.number if head else 0
        overwrites = (
            edit.system_prompt is not None or edit.clear or _collides(standpoint, proposal, head)
        )
        if base != proposal.base and overwrites and not force:
            raise Conflict(
                f"revision {number} was proposed against revision {proposal.base} and would "
                f"overwrite revision {base}; see `agent-id config diff {number}`, then approve it "
                "with --force or reject it"
            )
        prompt, extra_config = edited(head, edit)
        applied = replace(
            proposal,
            number=store.last_revision() + 1,
            uid=new_uid(),
            status="applied",
            audience=audience,
            system_prompt=prompt,
            extra_config=extra_config,
            base=base,
            edit=None,
            at=store.now(),
            reason=f"approved revision {number}"
            + (f": {proposal.reason}" if proposal.reason else ""),
        )
        store.save_revision(replace(proposal, status="approved"))
        store.save_revision(applied)
        return applied


def reject(standpoint: Standpoint, number: int) -> Revision:
    store = standpoint.registry.store
    with store.writing():
        rejected = replace(_proposal(standpoint, number, "reject"), status="rejected")
        store.save_revision(rejected)
        return rejected


def rollback(
    standpoint: Standpoint, number: int, audience: Audience, scope: str | None, reason: str | None
) -> Saved:
    """Restore a revision's content as a new one, in its own layer unless a scope is chosen.

    Revision 0 is the empty layer.
    """
    edit = Edit(clear=CLEARABLE)
    if number:
        target = revision_numbered(standpoint.registry, number)
        if target.status != "applied":
            raise Refused(
                f"revision {number} is a proposal ({target.status}); roll back to an applied one"
            )
        if scope is None:
            audience, scope = layer_now(standpoint, target)[0], target.scope
        edit = replace(
            edit, system_prompt=target.system_prompt or None, extra_config=target.extra_config
        )
    reason = reason or f"rollback to revision {number}"
    return configure(standpoint, edit, audience=audience, scope=scope, reason=reason)


def _proposal(standpoint: Standpoint, number: int, verb: str) -> Revision:
    if standpoint.caller.is_agent:
        raise Refused(
            f"an agent may not {verb} a change; the user runs this in a terminal of their own"
        )
    proposal = revision_numbered(standpoint.registry, number)
    if proposal.status != "pending":
        raise Refused(f"revision {number} is already {proposal.status}; there is nothing to {verb}")
    return proposal


def _collides(standpoint: Standpoint, proposal: Revision, head: Revision | None) -> bool:
    """Whether the proposal patches a key that has changed since it was made."""
    base = standpoint.registry.store.revision(proposal.base)
    then, now = (layer.extra_config if layer else {} for layer in (base, head))
    patch = (proposal.edit and proposal.edit.extra_config) or {}
    return any(not same_json(then.get(key), now.get(key)) for key in patch)
