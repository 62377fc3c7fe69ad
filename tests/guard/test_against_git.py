"""Each spelling is judged, and then run in a copy to see whether it really harms a neighbour."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.edits import in_turns
from tests.support.home import REPOSITORY

pytestmark = pytest.mark.posix("bash and its tools")

SPELLINGS = [
    line.replace("\\n", "\n")
    for line in Path(__file__).with_name("spellings.txt").read_text().splitlines()
]
MISSED = {
    "git rm -qf src/theirs.py",
    "git ls-files -m | xargs git checkout",
    "git checkout $(git diff --name-only)",
    "eval 'git reset --hard'",
    "git reset --merge",
}
PREPARATION = """
    mkdir src own; for f in src/theirs staged mine clean own/kept; do echo 1 > $f.py; done
    git add .; git commit -m One; git commit --allow-empty -m Two; git branch other
    git switch -c clashing; echo 9 > mine.py; git commit -am Clash; git switch other
    git switch main
    git config alias.nuke 'reset --hard'; git config alias.wipe '!git clean -fd'
    git config alias.co checkout; git config alias.st status
    git worktree add ../wt; git worktree add ../idle; git clone . ../apart
"""
NEIGHBOURS_WORK = """
    cat src/theirs.py src/new_theirs.py staged.py ../wt/mine.py; ls parked.py
    git branch --show-current; git stash list --format=%s | grep parked
    git diff --cached --name-only HEAD -- src; git diff --name-only {head} HEAD -- src staged.py
"""


def test_no_spelling_is_refused_falsely_and_each_offer_runs_and_harms_nobody(home, talk):
    top = home.path / "world"
    shop = home.repository(top / "shop", "git@example.com:team/shop.git")
    home.bash(PREPARATION, shop)
    ada, bob, cyd = in_turns(talk("A", cwd=shop), talk("B", cwd=shop), talk("C", cwd=top / "wt"))
    ada.run("echo A > own/old.py; git stash push -u own/old.py")
    bob.run("echo B > parked.py; git stash push -u -m parked parked.py")
    bob.run("echo B | tee src/theirs.py src/new_theirs.py staged.py; git add staged.py")
    ada.run("echo A | tee mine.py own/kept.py own/new.py")
    cyd.run("echo C > mine.py")
    refusals = {}
    for line in SPELLINGS:
        ada.prompt()
        ada.begin_command(line)
        refusals[line] = ada.refusal
    shutil.copytree(top, saved := home.path / "saved")
    look = NEIGHBOURS_WORK.format(head=home.bash("git rev-parse HEAD", shop).stdout.strip())
    untouched = home.bash(look, shop).stdout

    def run_in_a_copy(line):
        shutil.rmtree(top)
        shutil.copytree(saved, top)
        status = home.bash(f"git status; {line}", shop).returncode
        return status, home.bash(look, shop).stdout != untouched

    harmful = {line for line in SPELLINGS if run_in_a_copy(line)[1]}
    refused = {line for line in SPELLINGS if refusals[line]}
    assert (refused - harmful, harmful - refused) == (set(), MISSED)
    page = (REPOSITORY / "docs/guard.md").read_text("utf-8")
    counts = re.search(r"judge (\d+) .* the (\d+) .* refuses (\d+)", page, re.DOTALL).groups()
    assert list(map(int, counts)) == [len(SPELLINGS), len(harmful), len(refused)]
    assert all(bob.name in refusals[line] or cyd.name in refusals[line] for line in refused)
    offers = {refusals[line].partition("run: ")[2].partition("\n")[0] for line in refused} - {""}
    assert {offer: run_in_a_copy(offer) for offer in offers} == dict.fromkeys(offers, (0, False))
