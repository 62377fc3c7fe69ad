"""Asking git about one checkout. Nothing there is written, and none of the user's filters runs."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from identity.git.content import ABSENT
from identity.git.refs import common_dir, head_commit, reflog_size, refs_version
from identity.git.run import Git, Unanswered
from identity.model.frozen import Frozen

_MOST_PATHSPEC_CHARACTERS = 6000  # With more, git is asked about all files.

Files = dict[str, str]
"""The object id of each file, by its path."""


class Change(Frozen):
    """A file that `git status` lists."""

    is_staged: bool = False
    """All of its change is in the index."""
    in_index: bool = False
    """Some of its change is."""
    is_new: bool = False
    """HEAD does not have it."""
    is_unmerged: bool = False
    ours: str | None = None
    """If it is unmerged, its object id in HEAD."""


class Move(Frozen):
    """HEAD going from one commit to another, as the reflog has it."""

    start: str
    to: str
    action: str
    leaves: str | None = None
    """The branch that it switched away from."""
    is_merge: bool = False

    @property
    def commits(self) -> bool:
        """Whether it made a commit of what was in the checkout."""
        return self.action.startswith("commit") or "(continue)" in self.action

    @property
    def is_new(self) -> bool:
        """Whether it made the commit that it went to."""
        return self.commits or self.action in ("cherry-pick", "revert") or self.is_merge

    @property
    def may_drop_commits(self) -> bool:
        return self.action not in ("commit", "commit (initial)", "commit (merge)")


class Checkout:
    """One checkout at one moment. A method that runs git may raise `Unanswered`."""

    def __init__(self, git: Git, root: str, git_dir: str, beside: str | None = None) -> None:
        """`beside` is the git directory of another clone, whose commits git is to see too."""
        self.git, self.root, self.git_dir = git, root, git_dir
        self.version, self.log_size = refs_version(git_dir), reflog_size(git_dir)
        self._env = {}
        if beside and common_dir(beside) != common_dir(git_dir):
            objects = f"{common_dir(beside)}/objects".replace("\\", "/").replace('"', '\\"')
            self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{objects}"'

    @cached_property
    def head(self) -> str:
        """The commit that is checked out, which is empty before the first."""
        known = head_commit(self.git_dir)
        return self.object_ids(["HEAD"])["HEAD"] if known is None else known

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def changes(self, paths: Collection[str] | None = None) -> dict[str, Change]:
        """Return the files that differ from HEAD and are not ignored: these at least, or all."""
        status = ("status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignore-submodules")
        found = {}
        for line in self._words(*self._without_filters, *status, *_pathspecs(paths)):
            if line.startswith("? ") and not line.endswith("/"):  # That is another repository.
                found[line[2:]] = Change(is_new=True)
            elif line.startswith("1 "):
                found[line.split(" ", 8)[8]] = Change(
                    is_staged=line[3] == ".", in_index=line[2] != ".", is_new="A" in line[2:4]
                )
            elif line.startswith("u "):
                *_, ours, _, path = line.split(" ", 10)
                found[path] = Change(is_unmerged=True, ours=_or_absent(ours))
        return found

    def matching(self, directory: str, pathspecs: Sequence[str], *options: str) -> set[str] | None:
        """Return the files that pathspecs match in a folder, or None if one matches nothing."""
        listing = ("ls-files", "-z", "--full-name", "--cached", "--error-unmatch", *options)
        code, output = self.git.exchange(directory, *listing, "--", *pathspecs, ok=(0, 1))
        return None if code else set(os.fsdecode(output).split("\0")[:-1])

    def cleaned(self, directory: str, arguments: Sequence[str]) -> list[str]:
        """Return the files and folders that `git clean` would remove, as absolute paths."""
        command = ("-c", "core.quotePath=false", "clean", "--dry-run", *arguments)
        lines = os.fsdecode(self.git.exchange(directory, *command, env={"LC_ALL": "C"})[1]).split(
            "\n"
        )
        removed = (each.partition("Would remove ")[2] for each in lines)
        return [os.path.normpath(os.path.join(directory, each)) for each in removed if each]

    def setting(self, key: str, *options: str) -> str | None:
        if key.lower() not in self._setting_names:
            return None
        return os.fsdecode(self._ask("config", *options, "--get", key)).removesuffix("\n")

    def previous_branch(self) -> str:
        return os.fsdecode(self._ask("rev-parse", "--abbrev-ref", "@{-1}")).strip()

    def branches(self) -> dict[str, bool]:
        """Return the full name of each local and remote branch, and whether it is checked out."""
        listing = (
            "for-each-ref",
            "--format=%(refname) %(worktreepath)",
            "refs/heads",
            "refs/remotes",
        )
        lines = (each.partition(" ") for each in os.fsdecode(self._ask(*listing)).splitlines())
        return {name: bool(folder) for name, _, folder in lines}

    def indexed(self, paths: Collection[str]) -> tuple[Files, set[str]]:
        """Return the files in the index, and those among them that git was told not to look at."""
        files, hidden = {}, set()
        for line in self._words("ls-files", "-z", "-v", "--stage", *_pathspecs(paths)):
            facts, _, path = line.partition("\t")
            files[path] = facts.split(" ")[2]
            if facts[0].islower() or facts[0] == "S":
                hidden.add(path)
        return files, hidden

    def attribute(self, name: str, paths: Iterable[str]) -> dict[str, str]:
        """Return the value of an attribute, for each of these files that has it."""
        given = "".join(f"./{path}\0" for path in paths)
        words = self._words("check-attr", "-z", "--stdin", name, given=given) if given else []
        values = zip(words[::3], words[2::3], strict=False)
        return {path[2:]: value for path, value in values if value not in ("unspecified", "unset")}

    def moves_since(self, log_size: int | None) -> list[Move] | None:
        """Return HEAD's moves since its reflog had this length, or None if it cannot tell."""
        if log_size is None or self.log_size is None:
            return None
        if log_size == self.log_size:
            return []
        with suppress(OSError, ValueError), open(f"{self.git_dir}/logs/HEAD", "rb") as log:
            log.seek(max(log_size - 1, 0))
            if log_size == 0 or log.read(1) == b"\n":  # Otherwise git has pruned it since.
                return [_move(os.fsdecode(line)) for line in log]
        return None

    def commits(self, *revisions: str, options: Sequence[str] = ()) -> list[str]:
        """Return what `git rev-list` gives, oldest first."""
        given = "".join(f"{each}\n" for each in revisions if each.strip("^"))
        arguments = ("rev-list", "--reverse", "--ignore-missing", "--stdin", *options)
        return self._ask(*arguments, given=given).decode().split()

    def on_no_branch(self, commits: Collection[str]) -> set[str]:
        """Return those of the commits that neither HEAD nor any branch has."""
        if not (others := set(commits) - {self.head}):
            return set()
        return others & set(self.commits(*others, f"^{self.head}", options=("--not", "--branches")))

    def changed_by(
        self, steps: Iterable[tuple[str, str]], paths: Collection[str] | None = None
    ) -> dict[str, Files]:
        """Return what each commit changed: from the commit beside it, or else from its parent."""
        starts = dict(steps)
        given = "".join(f"{commit} {start}".strip() + "\n" for commit, start in starts.items())
        arguments = ("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames")
        words = iter(self._words(*arguments, *_pathspecs(paths), given=given) if given else ())
        changed: dict[str, Files] = {commit: {} for commit in starts}
        files: Files = {}
        for word in words:
            if not word.startswith(":"):
                files = changed[word]
            elif (path := next(words)) and "160000" not in word[:14]:  # That is a submodule.
                files[path] = _or_absent(word.split(" ")[3])
        return changed

    def committed_in(self, moves: Iterable[Move]) -> Files:
        """Return the files that these moves committed, as they were committed."""
        changed = self.changed_by((each.to, each.start) for each in moves if each.commits)
        return {path: id for files in changed.values() for path, id in files.items()}

    def ignored(self, paths: Iterable[str]) -> set[str]:
        given = "".join(f"./{path}\0" for path in paths)
        asked = self._ask("check-ignore", "-z", "--stdin", given=given, ok=(0, 1)) if given else b""
        return {each[2:] for each in os.fsdecode(asked).split("\0")[:-1]}

    def files_in(self, commit: str) -> list[str]:
        return self._words("ls-tree", "-r", "-z", "--name-only", commit) if commit else []

    def stashes(self) -> dict[str, int]:
        """Return the commit of each entry in the stash, newest first, and its time in seconds."""
        shared = common_dir(self.git_dir)
        if not any(os.path.exists(f"{shared}/{name}") for name in ("logs/refs/stash", "reftable")):
            return {}
        words = self._ask(
            "rev-list", "-g", "--timestamp", "--ignore-missing", "refs/stash", "--"
        ).split()
        return {
            commit.decode(): int(at) for at, commit in zip(words[::2], words[1::2], strict=True)
        }

    def merge_base(self, one: str, other: str) -> str:
        """Return the newest commit that both have, or nothing."""
        if one == other or not (one and other):
            return one if one == other else ""
        return self._ask("merge-base", one, other, ok=(0, 1)).decode().strip()

    def object_ids(self, names: Iterable[str]) -> dict[str, str]:
        """Return the id for each name, such as `HEAD:README`. It is `ABSENT` if there is none."""
        ids = dict.fromkeys(names, ABSENT)
        asked = [name for name in ids if "\n" not in name]  # Git reads one from each line.
        given = "".join(f"{name}\n" for name in asked)
        output = self._ask("cat-file", "--batch-check=%(objectname)", given=given) if given else b""
        found = (ABSENT if b" " in line else line.decode() for line in output.splitlines())
        return ids | dict(zip(asked, found, strict=False))

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes | None]:
        """Return the content of each object, or None for `ABSENT`."""
        asked = [each for each in set(ids) if each]
        output = self._ask("cat-file", "--batch", given="\n".join(asked) + "\n") if asked else b""
        found: dict[str, bytes | None] = {ABSENT: None}
        start = 0
        for each in asked:
            end = output.index(b"\n", start)
            size = output[start:end].rpartition(b" ")[2]
            found[each] = output[end + 1 : end + 1 + int(size)] if size.isdigit() else None
            start = end + 1 + (int(size) + 1 if size.isdigit() else 0)
        return found

    @property
    def stashes_by_itself(self) -> bool:
        """Whether the settings may have a merge, pull or rebase put changes aside and back."""
        return any(key.endswith(".autostash") for key in self._setting_names)

    @cached_property
    def _setting_names(self) -> list[str]:
        return self._words("config", "--list", "--name-only", "-z")

    @cached_property
    def _without_filters(self) -> list[str]:
        """The options that switch off each filter, which git would run on every changed file."""
        keys = self._setting_names
        filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
        if any("=" in name for name in filters):
            raise Unanswered(f'a git filter in {self.root} has "=" in its name; rename it')
        keys = [f"{name}.{part}" for name in filters for part in ("clean", "process", "required")]
        return [word for key in keys for word in ("-c", f"{key}=")]

    def _words(self, *arguments: str, given: str = "") -> list[str]:
        return os.fsdecode(self._ask(*arguments, given=given)).split("\0")[:-1]

    def _ask(self, *arguments: str, given: str = "", ok: Collection[int] = (0,)) -> bytes:
        return self.git.exchange(self.root, *arguments, given=given, env=self._env, ok=ok)[1]


def _move(line: str) -> Move:
    commits, _, message = line.partition("\t")
    start, to, _ = commits.split(" ", 2)
    left = message.partition("checkout: moving from ")[2].partition(" ")[0]
    action, is_merge = message.partition(":")[0].strip(), ": Merge made by " in message
    return Move(
        start=_or_absent(start), to=to, action=action, leaves=left or None, is_merge=is_merge
    )


def _or_absent(object_id: str) -> str:
    return object_id if object_id.strip("0") else ABSENT


def _pathspecs(paths: Collection[str] | None) -> list[str]:
    specs = [f":(literal){path}" for path in paths or ()]
    return ["--", *specs] if sum(map(len, specs)) <= _MOST_PATHSPEC_CHARACTERS else []
