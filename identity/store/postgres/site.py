"""What tells this installation from the others that share a database."""

import os

from identity.model.errors import Unavailable
from identity.model.frozen import Frozen
from identity.sources.files import read_text, reason, write_private

_TOKEN_BYTES = 8


class Site(Frozen):
    name: str
    fault: str | None = None
    """Why the name could not be saved. Reading is still right, since nothing is stored under it."""


def own_site(root: str, machine: str) -> Site:
    """Return the data directory's token, which the first caller creates, joined to the machine.

    The token tells apart machines that look alike, and the machine those that share a home.
    """
    path = os.path.join(root, "site")
    if not os.path.exists(path):
        token = os.urandom(_TOKEN_BYTES).hex()
        try:
            write_private(path, token + "\n", overwrite=False)
        except OSError as error:
            fault = (
                f"cannot write {path}: {reason(error)}; make its directory writable, or set "
                "AGENT_ID_HOME"
            )
            return Site(name=f"{token}-{machine}", fault=fault)
    token = (read_text(path) or "").strip()
    if len(token) != 2 * _TOKEN_BYTES or token.strip("0123456789abcdef"):
        raise Unavailable(
            f"{path} is damaged; restore it, or delete it to count as a new machine from now on"
        )
    return Site(name=f"{token}-{machine}")
