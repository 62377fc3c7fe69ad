"""The layers that apply to an audience, and how they join."""

from binascii import crc32

from identity.git.project import Place
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.revisions import SCOPES, Audience, Layer, Revision, Scope, joined
from identity.model.text import Json, compact_json, merge_patch
from identity.projects.following import carried_over
from identity.projects.former import survey
from identity.sources.texts import passage
from identity.store.registry import Registry
from identity.store.store import Store


class NoProject(Refused):
    """A change needs a project, and none is known. The message is for a caller of `configure`."""


class Profile(Frozen):
    heads: list[Revision]
    """The current revision of each layer that has one, in joining order."""

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(head.system_prompt for head in self.heads if head.system_prompt)

    @property
    def extra_config(self) -> Json:
        merged: Json = {}
        for head in self.heads:
            merged = merge_patch(merged, head.extra_config)
        return merged

    @property
    def revision(self) -> int:
        return max((head.number for head in self.heads), default=0)

    @property
    def checksum(self) -> int:
        return crc32(compact_json([self.system_prompt, self.extra_config]).encode())

    def head_of(self, layer: Layer) -> Revision | None:
        return next((head for head in self.heads if head.layer.rank == layer.rank), None)


def read_profile(store: Store, audience: Audience) -> Profile:
    return Profile(heads=store.revisions.heads(audience))


def profile_at(registry: Registry, place: Place, audience: Audience) -> Profile:
    """Return a profile, with instructions that have yet to follow their project to this place."""
    store = registry.store
    heads = {head.layer.rank: head for head in store.revisions.heads(audience)}
    for name in survey(store, registry.env, place).names:
        for each in carried_over(store, name, place):
            if each.layer.scope == "project" or audience.has_role(each.layer.audience.role):
                head = heads.get(each.layer.rank)
                heads[each.layer.rank] = (
                    replace(joined(head, each), number=each.number) if head else each
                )
    return Profile(
        heads=sorted(heads.values(), key=lambda head: audience.joining_order(head.layer))
    )


def head_of(store: Store, layer: Layer) -> Revision | None:
    return read_profile(store, layer.audience).head_of(layer)


def agent_layer(session_id: str) -> Layer:
    return Layer(scope="agent", audience=Audience(agents=(session_id,)))


def copy_agent_layer(store: Store, origin: str, session_id: str) -> None:
    """Give a new agent the instructions that another has for itself alone."""
    head = head_of(store, agent_layer(origin))
    if head and (head.system_prompt or head.extra_config):
        copy = replace(head, layer=agent_layer(session_id), base=0, joins=head.uid, undoes=None)
        with store.writing(exclusive=True):
            store.revisions.add(replace(copy, author_id=None, reason=f"copied from {origin}"))


def default_scope(audience: Audience) -> Scope:
    return "role" if audience.role and audience.projects else "project"


def choose_layer(audience: Audience, scope: str | None, *, for_role: bool = False) -> Layer:
    """Return the layer that a change goes to: by default one of this project's.

    `for_role` says that the change names the audience's role, so it must reach nobody else.
    """
    chosen = rules.choice(scope or default_scope(audience), "scope", SCOPES)
    if chosen == "agent":
        if for_role or not audience.agents:
            raise Refused(
                "the scope agent takes no role, and needs an agent: name one with --agent, or "
                "if you are one, register first"
            )
        return agent_layer(audience.agents[0])
    if chosen == "user":
        return Layer(scope="user", audience=Audience(role=audience.role if for_role else None))
    if chosen == "project" and not audience.projects:
        raise NoProject(passage("replies", "no-project"))
    if chosen == "project" and not for_role:
        return Layer(scope="project", audience=Audience(projects=audience.projects))
    if not audience.role:
        raise Refused("there is no role here; name one, or use the scope project or user")
    return Layer(scope="role", audience=replace(audience, agents=()))
