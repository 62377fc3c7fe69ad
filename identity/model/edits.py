"""What the registry stores about edited files. Times are nanoseconds since the epoch."""

from typing import Literal

from identity.model.frozen import Frozen, replace

EditStatus = Literal["uncommitted", "committed", "discarded"]
Verdict = Literal[
    "shared",  # both are uncommitted in one checkout
    "conflict",  # they are in two checkouts, and would not merge
    "clean",  # they would
    "remote",  # one is on another machine, so it is not known whether they would
    "over",  # one has been merged, stashed or discarded, or its agent is no neighbour
]
NewsKind = Literal[
    "discarded", "stashed", "committed", "stage", "take-stash", "drop-stash", "remove"
]
"""The last four are what a command did that the guard had refused before."""
OverlapKey = tuple[str, str, str, str]


class EditedFile(Frozen):
    """An agent's latest edit of one file. Of the content, only git's object ids are kept."""

    session_id: str
    project: str
    site: str = ""
    checkout: str
    git_dir: str | None = None
    path: str
    """Relative to the checkout, with forward slashes."""
    at: int = 0
    since: int = 0
    """When the agent began to edit it, if that was before `at` and all is still uncommitted."""
    source: Literal["tool", "shell", "report"] = "tool"
    """A `report` may have come long after the edit."""
    contents: tuple[str, ...] = ()
    """The id of the file as the agent left it, and of later versions that have the edit in them."""
    status: EditStatus = "uncommitted"
    stash: str | None = None
    """The entry of the stash that has it now."""
    earlier_stashes: tuple[str, ...] = ()
    """The entries that have earlier edits of the file by the same agent."""
    commit: str | None = None
    """The commit that took it, or else the agent's last edit before it."""
    branch: str | None = None
    """The branch of that commit."""
    is_ignored: bool = False
    is_checked: bool = False
    """Git has confirmed its status. The fields below are as of then, or else as of the edit."""
    base: str | None = None
    """The commit that was checked out: empty before the first, and None if it is not known."""
    log_size: int | None = None
    newest_stash: str | None = None
    refs_version: str | None = None
    changed_at: int = 0

    def __hash__(self) -> int:
        return hash((self.key, self.at))

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.session_id, self.project, self.path, self.checkout

    @property
    def began_at(self) -> int:
        return self.since or self.at

    @property
    def is_open(self) -> bool:
        """Whether it is in its checkout's files, and in no commit."""
        return self.status == "uncommitted" and not (self.stash or self.is_ignored)

    def as_still_stashed(self) -> "EditedFile":
        """Return the edit that is left in the stash, once this one is committed or discarded."""
        if self.status == "uncommitted" or not self.earlier_stashes:
            return self
        *rest, stash = self.earlier_stashes
        return replace(
            self, status="uncommitted", stash=stash, earlier_stashes=tuple(rest), contents=()
        )


class Claim(Frozen):
    """The process that is about to tell an agent of an overlap. If it dies, another does."""

    pid: int
    at: int


class Finding(Frozen):
    """What was last found out about an overlap."""

    verdict: Verdict | None = None
    version: str | None = None
    """Stands for the state of both files and checkouts. While that lasts, so does the verdict."""
    claim: Claim | None = None


class Overlap(Frozen):
    """Two agents' edits of one path, as the first of them sees it."""

    own: EditedFile
    other: EditedFile
    finding: Finding = Finding()

    @property
    def in_one_checkout(self) -> bool:
        return (self.own.site, self.own.checkout) == (self.other.site, self.other.checkout)

    @property
    def key(self) -> OverlapKey:
        """The two agents and the file, whichever checkouts the edits were made in."""
        return self.own.session_id, self.other.session_id, self.own.project, self.own.path

    @property
    def is_warning(self) -> bool:
        return self.finding.verdict in ("shared", "conflict", "remote")

    def reversed(self) -> "Overlap":
        return Overlap(own=self.other, other=self.own, finding=self.finding)


class WorkNews(Frozen):
    """What somebody else has done with an agent's uncommitted edits, until it has been told."""

    kind: NewsKind
    by: str | None = None
    """The session id of the agent that did it, if one did."""
    files: tuple[str, ...] = ()
    """The first few."""
    count: int = 0

    def __hash__(self) -> int:
        return hash((self.kind, self.by))
