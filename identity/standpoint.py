"""A caller together with where it stands: its record, project, role and label."""

from functools import cached_property

from identity.caller import ROLE_VARIABLE, Caller, session_env, working_directory
from identity.model import rules
from identity.model.errors import Refused
from identity.model.records import Agent
from identity.model.revisions import Audience
from identity.registry import Registry
from identity.settings import Environment, variable
from identity.sources import compose, git


class Standpoint:
    def __init__(self, registry: Registry, caller: Caller) -> None:
        self.registry = registry
        self.caller = caller

    @cached_property
    def agent(self) -> Agent | None:
        return self.registry.store.get(self.caller.session_id) if self.caller.session_id else None

    @cached_property
    def place(self) -> git.Place:
        agent = self.agent if self.agent and self.agent.site == self.registry.store.site else None
        directory = self.caller.directory or (agent and agent.directory) or working_directory()
        launch_dir = (agent and agent.launch_dir) or directory
        return git.locate(directory, launch_dir, self.registry.home)

    @cached_property
    def env(self) -> Environment:
        shared = self.caller.shared or bool(self.agent and self.agent.shared)
        return session_env(self.registry, shared=shared)

    @cached_property
    def role(self) -> str | None:
        if self.agent:
            return self.agent.role
        return role_and_seat(self.env, self.place.directory)[0]

    @property
    def audience(self) -> Audience:
        return Audience(projects=self.place.projects, role=self.role)

    def label(self, *, composed: bool = False, short_id: bool = True) -> str | None:
        """The seat, else the name unless `composed`; then the short id. See `label_at`."""
        found = compose.composition(self.env, self.place.directory)
        name = None if composed or not self.agent else self.agent.name
        return _label((found and found.seat) or name, self.env if short_id else {})

    def lenient_label(self, *, short_id: bool = True) -> tuple[str | None, str | None]:
        """The label and no warning; or, if the composition is broken, the name and why."""
        try:
            return self.label(short_id=short_id), None
        except Refused as error:
            return _label(self.agent and self.agent.name, self.env if short_id else {}), str(error)


def label_at(directory: str, env: Environment) -> str | None:
    """Inspect a directory: only the composition projected there counts."""
    found = compose.composition({}, git.resolve(directory))
    return _label(found and found.seat, env)


def _label(name: str | None, env: Environment) -> str | None:
    short_id = compose.short_id(env)
    return f"{name} {short_id}" if name and short_id else name


def role_and_seat(env: Environment, directory: str | None) -> tuple[str | None, str | None]:
    try:
        found = compose.composition(env, directory)
    except Refused:  # `whoami` reports it; it must not keep an agent from getting a name.
        found = None
    role = variable(env, ROLE_VARIABLE)
    return rules.role(role) if role else found and found.role, found and found.seat
