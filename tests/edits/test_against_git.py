"""Three agents work at random in real repositories. Git itself says what became of each edit."""

import random

import pytest

from tests.support.edits import LINES, commit, mine, statuses

pytestmark = pytest.mark.posix("bash and its tools")

FILES = ("one.py", "two.py")
GIT = (
    "git commit -am Save",
    "git commit -m Part one.py",
    "git commit --amend -am Amended",
    "git stash",
    "git stash pop || git reset --hard",
    "git stash drop",
    "git reset --hard",
    "git checkout two.py",
    "git merge {other} || git merge --abort",
)


@pytest.mark.parametrize("seed", range(6))
def test_statuses_and_conflicts_are_what_git_says(home, machine, talk, shop, seed):
    chance, side = random.Random(seed), home.path / "side"
    for name in FILES:
        (shop / name).write_text(LINES)
    commit(home)
    home.git("clone", shop, side)  # Each has a stash of its own.
    agents, marks, steps = [talk("A"), talk("B"), talk("C", cwd=side)], {}, []

    def says(line, cwd):
        return home.bash(line, cwd).stdout

    def true_status(marks, name, cwd):
        """Return the status of an agent's work on a file, and whether some is in the file."""
        stashed = f"for s in $(git stash list --format=%H); do git diff $s^ $s {name}; done"
        committed, in_file = says(f"git show HEAD:{name}", cwd), (cwd / name).read_text()
        added = [line for line in says(stashed, cwd).splitlines() if line.startswith("+")]
        is_in_file = any(mark in in_file and mark not in committed for mark in marks)
        if is_in_file or any(f"+{mark}" in added and mark not in committed for mark in marks):
            return "uncommitted", is_in_file
        return "committed" if any(mark in committed for mark in marks) else "discarded", False

    for step in range(22):
        agent, name = chance.choice(agents), chance.choice(FILES)
        other = side if agent.cwd == shop else shop
        if chance.random() < 0.5:
            marks.setdefault((agent, name), []).append(mark := f"<{agent.id} {step}>")
            line = f"sed -i '{chance.choice((1, 9, 18))}a {mark}' {name}"
        else:
            line = chance.choice(GIT).format(other="--no-edit FETCH_HEAD")
            line = f"git fetch {other}; {line}"
        steps.append(f"{agent.id}: {line}")
        agent.run(line)
        for (author, path), own in marks.items():
            found = statuses(machine, path, author.cwd)[author.id], path in mine(author)
            assert found == true_status(own, path, author.cwd), (author.id, path, steps)
    trial = (
        "git commit -qam Trial; git -C ../side commit -qam Trial; git fetch -q ../side; "
        "git merge-tree --write-tree --name-only --no-messages HEAD FETCH_HEAD | tail -n +2"
    )
    verdicts = {each.file: each.conflict for each in agents[2].shell.whoami().overlaps}
    conflicting = says(trial, shop).split()
    assert verdicts == {name: name in conflicting for name in verdicts}, steps
