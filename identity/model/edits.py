"""What the registry stores about edited files. Times are nanoseconds since the epoch."""

from identity.model.frozen import Frozen

OverlapKey = tuple[str, str, str, str]


class EditedFile(Frozen):
    """An agent's latest edit of one file. Nothing of the content is kept."""

    session_id: str
    project: str
    site: str = ""
    checkout: str
    git_dir: str | None = None
    path: str
    """Relative to the checkout, with forward slashes."""
    base: str | None = None
    """The commit that was checked out: empty before the first, and None if it is not known."""
    at: int = 0


class Overlap(Frozen):
    """Two agents' edits of one path, as the first of them sees it."""

    own: EditedFile
    other: EditedFile

    @property
    def in_one_checkout(self) -> bool:
        return (self.own.site, self.own.checkout) == (self.other.site, self.other.checkout)

    @property
    def key(self) -> OverlapKey:
        """The two agents and the file, whichever checkouts the edits were made in."""
        return self.own.session_id, self.other.session_id, self.own.project, self.own.path


class Claim(Frozen):
    """The process that is about to tell an agent of an overlap. If it dies, another does."""

    pid: int
    at: int
