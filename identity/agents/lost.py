"""Finding the agents that were lost together, as to a reboot or a closed tmux."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from identity.agents.presence import Presence
from identity.agents.resume import require_resumable
from identity.model.agent import Agent
from identity.model.clock import DAY, SECOND
from identity.model.errors import Refused
from identity.model.log import StateChange
from identity.model.rules import LOG_DAYS
from identity.sources.panes import tmux_started_at
from identity.sources.processes import booted_at
from identity.sources.variables import Environment
from identity.store.store import Store

_TOGETHER = 5 * SECOND


def lost_agents(store: Store, presence: Presence, env: Environment) -> list[Agent]:
    """Return those that were lost or crashed within a day of the latest, and are not back.

    The deaths must have been recorded first.
    """
    found: list[StateChange] = []
    stops = store.log.departures(presence.now - LOG_DAYS * DAY)
    for number, group in enumerate(_groups(stops)):
        if found and group[0].at < found[0].at - DAY:
            break
        together = [
            e for pair in pairwise(group) if pair[0].at - pair[1].at < _TOGETHER for e in pair
        ]
        forced = [each for each in group if each.departure and each.departure.is_forced]
        if together or (
            number == 0 and any(_has_lost_its_desk(store, each, env) for each in forced)
        ):
            found += together + forced
        found += [each for each in group if each.reason == "interrupted"]
    agents = {each.session_id: _if_still_lost(store, presence, each) for each in found}
    return sorted(filter(None, agents.values()), key=lambda each: each.created_at)


def _groups(stops: Iterable[StateChange]) -> Iterator[list[StateChange]]:
    """Yield the stops that may have been at one moment: none was heard from after another's."""
    group: list[StateChange] = []
    last_heard_at = 0
    for stop in stops:
        if group and stop.at + _TOGETHER < last_heard_at:
            yield group
            group, last_heard_at = [], 0
        group.append(stop)
        last_heard_at = max(last_heard_at, _last_heard_at(stop))
    if group:
        yield group


def _last_heard_at(stop: StateChange) -> int:
    return stop.departure.last_heard_at if stop.departure else stop.at


def _has_lost_its_desk(store: Store, stop: StateChange, env: Environment) -> bool:
    """Return whether the machine has restarted since an agent ran, or its tmux has gone."""
    agent, ran_at = store.agents.get_if_readable(stop.session_id), _last_heard_at(stop)
    if (
        agent
        and (terminal := agent.launch.terminal)
        and terminal.kind == "tmux"
        and terminal.socket
    ):
        started_at = tmux_started_at(terminal.socket, env)
        return started_at is None or started_at > ran_at
    return booted_at() > ran_at


def _if_still_lost(store: Store, presence: Presence, stop: StateChange) -> Agent | None:
    agent = store.agents.get_if_readable(stop.session_id)
    ended = agent and agent.life.ended
    if agent and ended and ended.at == _last_heard_at(stop) and not agent.life.successor:
        with suppress(Refused):
            require_resumable(store, presence, agent)
            return agent
    return None
