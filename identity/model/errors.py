"""Expected failures. Each message is shown as it is, so it names the cause and the remedy."""


class AgentIdError(Exception):
    """A failure the caller can act on. Anything else that is raised is a bug."""


class Refused(AgentIdError):
    """The request was wrong, and nothing changed."""


class Unavailable(AgentIdError):
    """The registry cannot be read or written right now."""


class Unreachable(Unavailable):
    """There is no connection to the database, so it cannot even be read."""


class Damaged(Unavailable):
    """One stored record cannot be read. The rest of the registry can."""


class Unwritable(Unavailable):
    """The registry may not be written. Each surface adds its own advice for a sandbox."""
