"""What one hook's reply tells its agent: the start context if that is owed, and any notices.

Most hooks owe nothing, so the modules that word a message are loaded only when there is one.
"""

from contextlib import suppress

from identity import harnesses
from identity.agents.location import locate, place_of
from identity.agents.presence import Presence
from identity.callers.label import read_role_and_seat
from identity.hooks.arrival import Arrival
from identity.hooks.record import storable_directory
from identity.model import rules
from identity.model.agent import Agent, Location
from identity.model.errors import Unavailable
from identity.model.frozen import replace
from identity.model.hints import TYPE_CHECKING
from identity.model.revisions import Audience
from identity.model.told import Told
from identity.sources.git import Place
from identity.sources.settings import settings_for_hooks
from identity.store.glance import Glance, glance
from identity.store.registry import Registry

if TYPE_CHECKING:
    from identity.activity.judge import Standing
    from identity.profiles.layers import Profile

# Notices are left for a later hook unless a reply has this many bytes to spare for them.
_ROOM_FOR_NEIGHBOURS = 1200
_ROOM_FOR_OVERLAPS = 1000  # with each neighbour


class Message:
    """It is put together a part at a time, and `told` follows."""

    def __init__(self, registry: Registry, arrival: Arrival, told: Told | None) -> None:
        self.told_before = self.told = told
        self.context = ""
        self._overlaps: list[Standing] = []
        self._notices: list[str] = []
        self._registry, self._arrival, self._presence = registry, arrival, Presence(registry)
        self._program = harnesses.require_program(arrival.harness)

    @property
    def notice(self) -> str:
        return "\n".join(self._notices)

    def add_start_context(self, agent: Agent | None) -> None:
        """An agent that has no name yet still gets its instructions."""
        from identity.briefing.start import (
            describe_neighbours,
            describe_no_neighbours,
            introduce,
            start_context,
        )

        place, role = self._place_and_role(agent)
        is_instructed = self.told is not None and not self._program.holds_context
        profile = None if is_instructed else self._read_profile(place, role)
        introduction, neighbours = introduce(self._presence, agent) if agent else [], None
        if agent and self._program.holds_context:  # A count would go stale in there.
            neighbours = describe_no_neighbours(place)
        elif agent:
            introduction.append(neighbours := describe_neighbours(self._presence, agent, place))
            neighbours = neighbours if self._arrival.event.kind in ("start", "compact") else None
        self.context = start_context(introduction, profile, self._program.context_bytes)
        told = replace(
            self.told or Told(has_name=False), has_name=bool(agent), neighbours=neighbours
        )
        self.told = _with_profile(told, profile) if profile else told

    def add_notices(self, agent: Agent) -> None:
        """What cannot be read now stays owed."""
        is_prompt, location = self._arrival.event.kind == "prompt", agent.location
        if not (is_prompt or agent.files):
            return
        checkout = location.checkout if is_prompt and location.git_dir else None
        seen = self.told.edits_seen_in(checkout) if self.told else 0
        with suppress(Unavailable):
            news = glance(self._registry.store.database, agent.session_id, checkout, seen)
            if is_prompt and self.told:
                checked = f"{news.latest_revision} {location.project} {agent.launch.role}"
                if checked != self.told.checked:
                    self.told = replace(self._add_instructions(agent, self.told), checked=checked)
                if self._room >= _ROOM_FOR_NEIGHBOURS:
                    self.told = self._add_neighbours(agent, self.told, news)
            if news.is_owed_overlaps and self._room >= _ROOM_FOR_OVERLAPS:
                self._add_overlaps(agent)

    def give_back_overlaps(self) -> None:
        """Call this if the reply was not taken."""
        if self._overlaps:
            from identity.activity.overlaps import give_back

            give_back(self._registry.store, self._overlaps)

    def _add_instructions(self, agent: Agent, told: Told) -> Told:
        profile = self._read_profile(*self._place_and_role(agent))
        if _with_profile(told, profile) != told:
            from identity.briefing import notices
            from identity.briefing.start import introduce, start_context

            is_news = notices.has_news_in(self._registry.store, agent, told, profile)
            if self._program.holds_context:
                limit = self._program.context_bytes
                self.context = start_context(introduce(self._presence, agent), profile, limit)
                self._notices += [notices.instructions_replaced()] if is_news else []
            elif is_news:
                self._notices.append(notices.changed_instructions(profile, self._room))
        return _with_profile(told, profile)

    def _add_neighbours(self, agent: Agent, told: Told, news: Glance) -> Told:
        if not (told.neighbours or told.waiters or news.has_editors or news.has_waiters):
            return told
        from identity.agents.discover import find_waiters
        from identity.briefing import notices
        from identity.briefing.start import describe_neighbours

        presence, lines = self._presence, []
        if told.neighbours:  # The model reads its start context only now, perhaps hours later.
            now = describe_neighbours(presence, agent, self._place_and_role(agent)[0])
            lines.append("" if now == told.neighbours else notices.neighbours_now(now))
        if news.has_editors:
            line, told = notices.about_editors(presence, agent, told)
            lines.append(line)
        waiters = find_waiters(presence, agent) if news.has_waiters else []
        line, told = notices.about_waiters(waiters, told)
        self._notices += filter(None, (*lines, line))
        return replace(told, neighbours=None)

    def _add_overlaps(self, agent: Agent) -> None:
        from identity.activity.overlaps import claim_owed
        from identity.briefing import notices

        self._overlaps = claim_owed(self._presence, agent, self._room // _ROOM_FOR_OVERLAPS)
        if self._overlaps and settings_for_hooks(self._registry.env).overlap_notices:
            self._notices += notices.about_overlaps(self._overlaps)

    @property
    def _room(self) -> int:
        """The bytes that the harness will still take from this hook."""
        context = "" if self._program.holds_context else self.context
        return self._program.context_bytes - len(f"{context}\n\n{self.notice}\n".encode())

    def _read_profile(self, place: Place, role: str | None) -> "Profile":
        from identity.profiles.layers import read_profile

        return read_profile(self._registry.store, Audience(projects=place.projects, role=role))

    def _place_and_role(self, agent: Agent | None) -> tuple[Place, str | None]:
        registry, event, caller = self._registry, self._arrival.event, self._arrival.caller
        if agent:
            return place_of(registry, agent, caller.origin.directory), agent.launch.role
        started = Location(site=registry.store.site, launch_dir=event.launch_dir)
        place = locate(registry, storable_directory(event.cwd) or caller.origin.directory, started)
        role = read_role_and_seat(caller.env, place.directory)[0]
        return place, rules.fit_role(event.role or "") or role


def _with_profile(told: Told, profile: "Profile") -> Told:
    revisions = tuple(head.number for head in profile.heads)
    return replace(told, revisions=revisions, instructions=profile.checksum)
