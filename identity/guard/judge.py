"""Finding the harm that a command line would do to a neighbour's work. This only reads."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress

from identity.agents.presence import Presence
from identity.edits.commands import only_reads
from identity.edits.neighbours import Authors
from identity.edits.recording import heir_of
from identity.edits.stashes import stash_makers
from identity.git import project
from identity.git.checkout import Checkout
from identity.git.commands import GitCommand, as_git
from identity.git.refs import common_dir
from identity.git.run import Git, Unanswered
from identity.guard import branches, files
from identity.guard.harm import Harm, InDoubt
from identity.guard.options import Options, read_options
from identity.guard.scene import Scene
from identity.guard.stash import Stash
from identity.model.frozen import replace
from identity.sources.command_line import CommandLine, path_from, read_line
from identity.sources.files import resolved_path
from identity.store.registry import Registry
from identity.store.selection import Selection

_RULES: dict[str, Callable[[Scene, str, Options], Harm | None]] = {
    "add": files.add,
    "checkout": branches.checkout,
    "clean": files.clean,
    "commit": files.commit,
    "reset": files.reset,
    "restore": files.restore,
    "switch": branches.switch,
}
_REDIRECTING = r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|CONFIG.*|.*PATHSPECS)"
_HARMLESS_SETTING = (
    r"(?i)(user|color|advice|commit|gc|gpg)\.|core\.(editor|pager|hookspath|quotepath)"
)
_HARMLESS_VERBS = (
    "branch cherry-pick config gc lfs ls-remote merge notes pull push rebase revert show-ref "
    "submodule symbolic-ref tag"
)
_DEEPEST_ALIAS = 4


class Judge:
    """Goes through one line for one agent, and follows what each command leaves behind."""

    def __init__(self, registry: Registry, me: str, stale_top: str | None = None) -> None:
        self.stale_top = stale_top
        """See `Stash.stale_top`. The line may change it."""
        self._registry, self._presence, self._me = registry, Presence(registry), me
        self._git, self._knows_all_changes = Git(registry.env), True
        self._scenes: dict[str, Scene] = {}
        self._stashes: dict[str, Stash] = {}
        self._cwd: str | None = None
        self._harms: list[Harm] = []

    def harm_in(self, line: CommandLine) -> Harm | None:
        """Return the harm that the line would do before any doubt: a loss, or else the first."""
        self._cwd = resolved_path(line.directory)
        with suppress(InDoubt, Unanswered):
            self._line(line, 0)
        return min(self._harms, key=lambda each: not each.loses_work, default=None)

    def _line(self, line: CommandLine, depth: int) -> None:
        if not line.is_understood or depth > _DEEPEST_ALIAS:
            raise InDoubt
        self._knows_all_changes &= not line.written
        for command in line.commands:
            git = as_git(command)
            is_redirected = any(re.fullmatch(_REDIRECTING, name) for name in command.variables)
            is_redirected &= git is not None or command.program == "export"
            if is_redirected or (command.program == "exit" and not command.is_conditional):
                raise InDoubt
            if only_reads(command):
                continue
            if git is None:
                self._knows_all_changes = False
            elif command.is_conditional:
                raise InDoubt
            elif harm := self._command(git, depth):
                is_early = not (harm.instead or harm.remark or self._knows_all_changes)
                is_about_files = harm.kind in ("stage", "commit")
                self._harms.append(
                    replace(harm, remark="own-part-first") if is_early and is_about_files else harm
                )

    def _command(self, git: GitCommand, depth: int) -> Harm | None:
        settings = zip(git.options[::2], git.options[1::2], strict=False)
        is_plain = all(
            flag == "-c" and re.match(_HARMLESS_SETTING, value or "") for flag, value in settings
        )
        directory, verb = resolved_path(git.directory), git.verb
        if (
            not (is_plain and verb and directory and os.path.isdir(directory))
            or len(git.options) % 2
        ):
            raise InDoubt
        if verb in _HARMLESS_VERBS.split() or (
            verb == "worktree" and git.arguments[:1] != ("remove",)
        ):
            return None
        scene = self._scene(directory)
        if verb not in (*_RULES, "stash", "worktree"):
            self._alias(scene, git, depth)
            return None
        if verb in _RULES and not scene.has_others_work and self._is_alone(directory):
            self._knows_all_changes = False
            return None  # This spares an agent that works alone every question to git.
        if scene.checkout.setting("agent-id.guard", "--bool") == "false":
            return None
        options = read_options(verb, git.arguments)
        if verb == "worktree":
            return self._removal(directory, options)
        if verb != "stash":
            harm = _RULES[verb](scene, directory, options)
            if verb in ("reset", "restore"):  # Staging is no harm if the line takes it back.
                staged = scene.changes.staged
                self._harms = [h for h in self._harms if h.kind != "stage" or h.paths & staged]
            return harm
        stash = self._stash(scene.checkout.git_dir)
        harm = stash.judge(scene, directory, options, self._knows_all_changes)
        self.stale_top = stash.stale_top
        return None if harm and not harm.owners and self._is_alone(directory) else harm

    def _is_alone(self, directory: str) -> bool:
        store, place = (
            self._registry.store,
            project.locate(directory, directory, self._registry.home),
        )
        authors = Authors(store, self._presence)
        others = store.agents.newest_first(Selection(projects=place.projects))
        return not any(authors.neighbour_here(self._me, each.session_id) for each in others)

    def _alias(self, scene: Scene, git: GitCommand, depth: int) -> None:
        if git.verb in ("mv", "rm", "apply"):
            self._knows_all_changes = False
            return
        text = scene.checkout.setting(f"alias.{git.verb}")
        if text is None or None in git.arguments:
            raise InDoubt
        arguments = shlex.join(each or "" for each in git.arguments)
        if text.startswith("!"):  # Git runs such an alias at the top of the checkout.
            line = read_line(f"{text[1:]} {arguments}", scene.checkout.root, self._registry.home)
        else:  # No shell expands its words.
            try:
                words = shlex.join(shlex.split(text))
            except ValueError:
                raise InDoubt from None
            line = read_line(f"git {words} {arguments}", git.directory, self._registry.home)
        self._line(line, depth + 1)

    def _removal(self, directory: str, options: Options) -> Harm | None:
        folder = resolved_path(path_from(directory, options.all_operands[-1]))
        if not (options.has("force") and folder and os.path.isfile(f"{folder}/.git")):
            return None
        scene = self._scene(folder)
        if common_dir(scene.checkout.git_dir) != common_dir(
            self._scene(directory).checkout.git_dir
        ):
            raise InDoubt
        owners, count = scene.occupants()
        return (
            Harm(kind="remove", verb="worktree remove", owners=owners, files=count)
            if owners
            else None
        )

    def _scene(self, directory: str) -> Scene:
        place = project.locate(directory, directory, self._registry.home, self._registry.env)
        if not (place.checkout and place.git_dir):
            raise InDoubt
        if place.checkout not in self._scenes:
            checkout = Checkout(self._git, place.checkout, place.git_dir)
            self._scenes[place.checkout] = Scene(
                self._registry, self._presence, checkout, self._me, self._cwd
            )
        return self._scenes[place.checkout]

    def _stash(self, git_dir: str) -> Stash:
        if (shared := common_dir(git_dir)) not in self._stashes:
            store, makers = self._registry.store, stash_makers(self._registry.root, git_dir)
            heirs = {entry: maker and heir_of(store, maker) for entry, maker in makers.items()}
            self._stashes[shared] = Stash(
                heirs, Authors(store, self._presence), self._me, self.stale_top
            )
        return self._stashes[shared]
