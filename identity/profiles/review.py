"""The user's say over profiles: approving or rejecting a proposal, and rolling back."""

from identity.agents.presence import Presence
from identity.callers.caller import Caller
from identity.git.project import Place
from identity.model.errors import Refused
from identity.model.frozen import replace
from identity.model.projects import is_path
from identity.model.revisions import Edit, Layer, Revision
from identity.model.text import same_json
from identity.profiles.edit import Conflict, Saved, apply_edit
from identity.profiles.layers import head_of
from identity.profiles.take_back import restoring
from identity.profiles.unheard import mark_unheard
from identity.store.registry import Registry
from identity.store.store import Store


def require_revision(store: Store, number: int) -> Revision:
    revision = store.revisions.get(number) if 0 < number < 2**63 else None
    if revision is None:
        raise Refused(f"there is no revision {number}; `agent-id config history --all` lists them")
    return revision


def before_and_after(store: Store, place: Place, number: int) -> tuple[Revision | None, Revision]:
    """Return what a revision changed. For a proposal, return what approving it now would change."""
    revision = require_revision(store, number)
    if revision.status != "pending":
        return store.revisions.get(revision.base), revision
    head = head_of(store, layer_today(store, place, revision))
    prompt, extra_config = apply_edit(head, revision.edit or Edit())
    return head, replace(revision, system_prompt=prompt, extra_config=extra_config)


def approve(registry: Registry, caller: Caller, place: Place, number: int, *, force: bool) -> Saved:
    store = registry.store
    with store.writing(exclusive=True):
        proposal = _require_proposal(store, caller, number, "approve")
        layer, edit = layer_today(store, place, proposal), proposal.edit or Edit()
        head = head_of(store, layer)
        base = head.number if head else 0
        if base != proposal.base and not force and _overwrites(store, proposal, head):
            raise Conflict(
                f"revision {number} was proposed against revision {proposal.base} and would "
                f"overwrite revision {base}; see `agent-id config diff {number}`, then approve it "
                "with --force or reject it"
            )
        prompt, extra_config = apply_edit(head, edit)
        applied = replace(
            proposal,
            status="applied",
            layer=layer,
            system_prompt=prompt,
            extra_config=extra_config,
            base=base,
            edit=None,
            at=store.now(),
            reason=": ".join(filter(None, (f"approved revision {number}", proposal.reason))),
        )
        store.revisions.save(replace(proposal, status="approved"))
        applied = store.revisions.add(applied)
        return Saved(revision=applied, to_be_told=mark_unheard(store, Presence(registry), applied))


def reject(store: Store, caller: Caller, number: int) -> Revision:
    with store.writing(exclusive=True):
        rejected = replace(_require_proposal(store, caller, number, "reject"), status="rejected")
        store.revisions.save(rejected)
        return rejected


def restoring_edit(store: Store, number: int) -> Edit:
    """Return the edit that restores a revision's content. Revision 0 is the empty layer."""
    if number == 0:
        return restoring(None)
    target = require_revision(store, number)
    if target.status != "applied":
        raise Refused(
            f"revision {number} is a proposal ({target.status}); roll back to an applied one"
        )
    return restoring(target)


def layer_today(store: Store, place: Place, revision: Revision) -> Layer:
    """Return a revision's layer, with its project under the names that it has now and here."""
    audience = revision.layer.audience
    if audience.projects and audience.projects[0] in place.projects:
        audience = replace(audience, projects=place.projects)
    elif audience.projects and revision.site != store.site:
        if is_path(audience.projects[0]):
            raise Refused(
                f"revision {revision.number} is for a directory on another machine; run this there"
            )
        audience = replace(audience, projects=audience.projects[:1])
    return replace(revision.layer, audience=audience)


def _require_proposal(store: Store, caller: Caller, number: int, verb: str) -> Revision:
    if caller.is_agent:
        raise Refused(
            f"an agent may not {verb} a change; the user runs this in a terminal of their own"
        )
    proposal = require_revision(store, number)
    if proposal.status != "pending":
        raise Refused(f"revision {number} is already {proposal.status}; there is nothing to {verb}")
    return proposal


def _overwrites(store: Store, proposal: Revision, head: Revision | None) -> bool:
    """Return whether a proposal replaces or clears, or patches a key that has changed since."""
    edit = proposal.edit or Edit()
    if edit.system_prompt is not None or edit.clear:
        return True
    then, now = (
        each.extra_config if each else {} for each in (store.revisions.get(proposal.base), head)
    )
    return any(not same_json(then.get(key), now.get(key)) for key in edit.extra_config or {})
