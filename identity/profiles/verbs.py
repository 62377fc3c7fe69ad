"""What a caller can do with standing instructions."""

from collections.abc import Callable

from identity.agents.instruction_log import describe, mark_seen
from identity.agents.me import Me
from identity.model import rules
from identity.model.errors import Refused
from identity.model.frozen import Frozen, replace
from identity.model.results import Configured
from identity.model.revisions import USER, Edit, Layer, Revision, audience_of, not_undone
from identity.profiles import review
from identity.profiles.edit import Change, Saved, configure, status_of_changes_by
from identity.profiles.layers import Profile, choose_layer, profile_at, read_profile
from identity.profiles.roles import choose_role
from identity.profiles.views import ProfileUpdate, became, name_layer
from identity.sources.texts import passage
from identity.store.registry import Registry


class ProfileReport(Frozen):
    profile: Profile
    proposals: list[Revision]
    other_roles: list[str]
    """The roles that have instructions here which are not among these."""


class Profiles:
    """The verbs, for one caller. `scope` names one layer, and `role` a role other than its own."""

    def __init__(
        self,
        registry: Registry,
        me: Me,
        scope: str | None,
        role: str | None,
        on_saved_for_all: Callable[[Revision], None],
        about: Me | None = None,
    ) -> None:
        """`about` is the agent whose profile it is, if that is not the caller."""
        self._place, audience = (about or me).place, (about or me).audience
        self._default_scope = "agent" if about else None
        self._on_saved_for_all = on_saved_for_all
        self._registry, self._me, self._store = registry, me, registry.store
        self._audience = audience if role is None else replace(audience, role=rules.role(role))
        self._names_role = role is not None
        self._scope = scope
        if scope is not None:
            self._scope = self._layer().scope

    def configure(
        self, edit: Edit, expected: int | None = None, reason: str | None = None
    ) -> ProfileUpdate:
        change = Change(
            edit=edit,
            layer=self._layer(),
            audience=self._audience,
            expected_revision=expected,
            reason=reason,
        )
        return self._save(change)

    def undo(self, expected: int | None = None, reason: str | None = None) -> ProfileUpdate:
        from identity.profiles import take_back

        current = read_profile(self._store, self._audience).revision
        applied = self._in_scope(self._store.revisions.history(self._audience, "applied"))
        author = self._me.agent if self._me.caller.is_agent else None
        undone, edit = take_back.newest_change(
            self._changeable(applied), author and str(author.name)
        )
        self._check_is_meant(undone, author and str(author.name))
        change = Change(
            edit=edit,
            layer=review.layer_today(self._store, self._place, undone),
            audience=self._audience,
            expected_revision=current if expected is None else expected,
            reason=reason or f"undo revision {undone.number}",
            undoes=undone.uid,
        )
        newest = next(each for each in self.history() if each.status == "applied")
        is_another_roles = newest.number > applied[-1].number
        passed_over = newest if is_another_roles and newest.layer.audience.role else None
        taken_back = describe(self._store, undone)
        return replace(self._save(change), passed_over=passed_over, undone=taken_back)

    def undo_role(self) -> Configured | None:
        """Take back the caller's own change of role, if that is its newest change of any kind."""
        agent = self._me.agent
        choice = agent and agent.launch.role_choice
        if not (agent and choice and choice.at) or self._scope or self._names_role:
            return None
        applied = self._store.revisions.history(self._audience, "applied", any_role=True)
        own = [each for each in not_undone(applied) if each.author == str(agent.name)]
        if any(each.at > choice.at for each in own):
            return None
        reply = self.become(choice.replaces, is_undo=True)
        return replace(reply, note=passage("replies", "role-undone", role=choice.role or "none"))

    def become(self, role: str | None, *, is_undo: bool = False) -> Configured:
        """Give the caller a role, or with None the one that it was launched with."""
        before = self._me.role
        agent = choose_role(
            self._registry, self._me.caller, None, role, is_shown=True, is_undo=is_undo
        )
        profile = profile_at(self._registry, self._place, audience_of(agent, self._place.projects))
        return became(agent.launch.role, profile, has_changed=agent.launch.role != before)

    def remove(self, text: str, reason: str | None = None) -> ProfileUpdate:
        from identity.profiles import take_back

        profile = read_profile(self._store, self._audience)
        heads = self._changeable(self._in_scope(profile.heads))
        head, edit = take_back.without_line(heads, text)
        change = Change(
            edit=edit,
            layer=review.layer_today(self._store, self._place, head),
            audience=self._audience,
            expected_revision=profile.revision,
            reason=reason,
        )
        return self._save(change)

    def report(self) -> ProfileReport:
        heads = self._in_scope(profile_at(self._registry, self._place, self._audience).heads)
        self._mark_seen(heads, with_earlier=True)
        history = self.history()
        # The newest revision of each layer says whether its role still has anything.
        newest = {each.layer.key: each for each in reversed(history) if each.status == "applied"}
        roles = {
            role
            for each in newest.values()
            if (role := each.layer.audience.role) and not self._audience.has_role(role)
            if each.system_prompt or each.extra_config
        }
        return ProfileReport(
            profile=Profile(heads=heads),
            proposals=[each for each in reversed(history) if each.status == "pending"],
            other_roles=sorted(roles),
        )

    def text_to_edit(self) -> tuple[str, int]:
        """Return one layer's prompt, and the revision to expect when saving a change to it."""
        status_of_changes_by(self._me.caller)  # Refuse now, and not after the typing.
        profile = read_profile(self._store, self._audience)
        head = profile.head_of(self._layer())
        return head.system_prompt if head else "", profile.revision

    def history(self, *, everyone: bool = False) -> list[Revision]:
        """Return the revisions, newest first. Unless a role is named, every role's are there."""
        audience = None if everyone else self._audience
        revisions = self._store.revisions.history(audience, any_role=not self._names_role)
        return self._in_scope(revisions)[::-1]

    def diff(self, number: int | None, other: int | None) -> tuple[Revision | None, Revision]:
        """Return two revisions to compare. One number alone means what that revision changed."""
        if number is None:
            if not (history := self.history()):
                raise Refused("no revision applies here; `agent-id config history --all` lists all")
            number = history[0].number
        if other is None:
            old, new = review.before_and_after(self._store, self._place, number)
            self._mark_seen([new], with_earlier=False)
            return old, new
        old = review.require_revision(self._store, number) if number else None
        return old, review.require_revision(self._store, other)

    def rollback(self, number: int, reason: str | None = None) -> ProfileUpdate:
        """Restore a revision's content as a new one, in its own layer unless another is named."""
        store, edit = self._store, review.restoring_edit(self._store, number)
        own = None
        if number and not (self._scope or self._default_scope):
            own = review.layer_today(store, self._place, review.require_revision(store, number))
        is_meant = own and (not self._names_role or self._audience.has_role(own.audience.role))
        layer = own if own and is_meant else self._layer()
        reason = reason or f"rollback to revision {number}"
        return self._save(Change(edit=edit, layer=layer, audience=layer.audience, reason=reason))

    def approve(self, number: int, *, force: bool) -> ProfileUpdate:
        caller = self._me.caller
        return self._update(
            review.approve(self._registry, caller, self._place, number, force=force)
        )

    def reject(self, number: int) -> ProfileUpdate:
        return self._update(Saved(revision=review.reject(self._store, self._me.caller, number)))

    def _layer(self) -> Layer:
        return choose_layer(
            self._audience, self._scope or self._default_scope, for_role=self._names_role
        )

    def _in_scope(self, revisions: list[Revision]) -> list[Revision]:
        return [each for each in revisions if self._scope in (None, each.layer.scope)]

    def _changeable(self, revisions: list[Revision]) -> list[Revision]:
        """Return those that a change may touch. One for a role or an agent reaches nobody else."""
        if self._names_role:
            return [each for each in revisions if each.layer.audience.role]
        is_for_one = self._default_scope and not self._scope
        agents = (*self._audience.agents[:1], *([] if is_for_one else [""]))
        return [each for each in revisions if each.layer.agent in agents]

    def _check_is_meant(self, undone: Revision, author: str | None) -> None:
        """Refuse an undo that would pass over the caller's own change, and take another."""
        if self._scope or self._default_scope or self._names_role:
            return
        if author is None:
            newer = self._store.revisions.applied_after(undone.number)
            own = [each for each in not_undone(newer) if each.author == USER and each.layer.agent]
            if own:
                raise Refused(
                    f"your newest change, revision {own[-1].number}, is for one agent alone; add "
                    f"`--agent {own[-1].layer.agent}` for that one, or `--scope "
                    f"{undone.layer.scope}` for revision {undone.number}"
                )
        elif undone.author != author:
            applied = self._store.revisions.history(self._audience, "applied", any_role=True)
            copied = [each for each in applied if each.joins and each.layer.agent]
            own = [each for each in not_undone(applied) if each.author == author] + copied
            if own:
                raise Refused(
                    f"your revision {own[-1].number} is in the {name_layer(own[-1].layer)}, and "
                    "cannot be undone from here; name its role, or give that layer's new text"
                )

    def _save(self, change: Change) -> ProfileUpdate:
        caller = self._me.caller
        if self._default_scope and change.layer.scope != "agent":
            raise Refused(
                f"--agent changes that agent's own layer, and the {change.layer.scope} layer "
                "reaches others too; give --agent or --scope, not both"
            )
        saved = configure(self._registry, caller, self._place, change)
        revision = saved.revision if saved.is_new else None
        if revision and revision.status == "applied" and revision.layer.scope == "user":
            if caller.is_agent:
                self._on_saved_for_all(revision)
            elif change.undoes and (undone := self._store.revisions.get(revision.base)):
                self._mark_seen([undone], with_earlier=False)
            elif not revision.system_prompt and not revision.extra_config:
                self._mark_seen([revision], with_earlier=True)
        return self._update(saved, change)

    def _mark_seen(self, shown: list[Revision], *, with_earlier: bool) -> None:
        if not self._me.caller.is_agent:
            mark_seen(self._store, shown, with_earlier=with_earlier)

    def _update(self, saved: Saved, change: Change | None = None) -> ProfileUpdate:
        revisions, revision = self._store.revisions, saved.revision
        return ProfileUpdate(
            revision=revision,
            is_new=saved.is_new,
            to_be_told=saved.to_be_told,
            change=change,
            earlier=revisions.get(revision.base) if revision and saved.is_new else None,
            proposals=revisions.history(self._audience, "pending"),
            audience=self._audience,
            profile=read_profile(self._store, self._audience),
        )
