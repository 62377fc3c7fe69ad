"""Wire agent-id into coding harnesses and editors, or take it out again. Shows the diff first."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from identity import harnesses
from identity.agents.names import own_realm
from identity.health.servers import check_running_servers
from identity.model import rules
from identity.model.errors import AgentIdError, Refused
from identity.model.text import counted, one_line, printable, without_controls
from identity.request import Request
from identity.setup import handshake
from identity.setup.changes import Change, Job, Untouched
from identity.setup.install import Install
from identity.setup.moves import following_receipts, with_former_files
from identity.setup.receipts import Receipts
from identity.setup.wiring import OwnFile, Wiring
from identity.sources.settings import close_data_folder, config_path, load_settings

EXAMPLES = """\
agent-id setup                       # every harness found here
agent-id setup claude codex --yes
agent-id setup zed --dry-run
agent-id setup --remove
"""
_ABOUT_THE_GUARD = """\
The guard will be on: a git command that would harm another agent's work is refused once.
To turn it off, put `guard = false` in {settings}.
"""


def add_arguments(parser: ArgumentParser) -> None:
    names = ", ".join(harnesses.names())
    parser.add_argument(
        "harness", nargs="*", metavar="HARNESS", help=f"{names} (default: those found)"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask before writing")
    parser.add_argument("--remove", action="store_true", help="take agent-id's entries out")


def run(request: Request, args: Namespace) -> int:
    install, receipts = Install.running(), Receipts(request.registry.root)
    known = harnesses.wirings(os.environ, install)
    for name, wiring in known.items():
        known[name] = (
            with_former_files(wiring, receipts, everywhere=not args.harness)
            if args.remove
            else following_receipts(wiring, receipts)
        )
    wirings = _chosen(known, args.harness)
    if args.remove:
        wirings = _without_files_in_use(wirings, known)
    jobs = [Job(wiring, receipts, removing=args.remove) for wiring in wirings]
    changes = [change for job in jobs for change in job.changes]
    for change in changes:
        _show(change)

    guards = any(job.changes and job.wiring.program for job in jobs)
    if guards and not args.remove and load_settings(os.environ).guard:
        print(_ABOUT_THE_GUARD.format(settings=printable(config_path(os.environ))))
    if args.dry_run:
        print(f"Dry run: {counted(len(changes), 'file')} would change.")
    elif changes and not args.yes and not _confirmed(jobs):
        print("Nothing was written.")
        return 1
    else:
        for job in jobs:
            job.carry_out()
        close_data_folder(os.environ)
        if not args.remove:
            _prepare(request, install)
        for job in jobs:
            print(
                without_controls(f"{job.wiring.title}: {_outcome(job, request.sender.directory)}")
            )

    sys.stdout.flush()
    remarks = [f"{each}. {_remedy(each, job)}" for job in jobs for each in job.failures]
    for remark in remarks:
        print(printable(f"agent-id: {remark}"), file=sys.stderr)
    return 1 if remarks else 0


def _chosen(known: Mapping[str, Wiring], names: Sequence[str]) -> list[Wiring]:
    if names:
        clean = dict.fromkeys(rules.choice(name, "harness", list(known)) for name in names)
        return [known[name] for name in clean]
    if found := [w for w in known.values() if w.is_present(os.environ) or w.is_wired()]:
        return found
    raise Refused(f"found no harness here; name one of: {', '.join(known)}")


def _without_files_in_use(leaving: list[Wiring], known: Mapping[str, Wiring]) -> list[Wiring]:
    """Leave out the files that are shared with a harness which stays set up."""
    staying = (each for each in known.values() if each not in leaving and each.is_wired())
    in_use = {file.path for each in staying for file in each.files}
    return [replace(w, files=[f for f in w.files if f.path not in in_use]) for w in leaving]


def _show(change: Change) -> None:
    verb = "Create" if change.old is None else "Delete" if change.new is None else "Edit"
    print(without_controls(f"{verb} {change.file.path}"))
    for line in change.diff:
        print(f"  {without_controls(line)}")
    print()


def _confirmed(jobs: Sequence[Job]) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise Refused("there is no terminal to ask on, so nothing was written; add --yes")
    titles = ", ".join(job.wiring.title for job in jobs if job.changes)
    if jobs[0].removing:
        print(f"This takes agent-id out of {titles}. Your agents and instructions stay.")
    else:
        print(f"This adds agent-id to {titles}. `agent-id setup --remove` takes it out again.")
    files = sum(len(job.changes) for job in jobs)
    try:
        return input(f"Change {counted(files, 'file')}? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _prepare(request: Request, install: Install) -> None:
    """Spare the first conversation the slow first start. `doctor` reports what fails here."""
    with suppress(AgentIdError):
        own_realm(os.environ)  # A sandboxed server could not save one.
    with suppress(AgentIdError):
        request.registry.store.database.check()  # This also migrates it.
        if outdated := check_running_servers(request.registry):
            print(one_line(f"These agents are {outdated.detail}. {outdated.remedy}"))
    handshake.warm_up(install.server, os.environ)
    if install.is_temporary:
        print("This agent-id runs from uv's cache. Use `uv tool install`, then run setup again.")


def _outcome(job: Job, directory: str | None) -> str:
    wiring = job.wiring
    if job.failures:
        return "not finished."
    if job.removing:
        done = "removed" if job.changes else "nothing to remove"
        if left := ", ".join(wiring.calls_left()):
            return f"{done}, but a command of yours in {left} still runs agent-id. Take that out."
        return f"{done}."
    if vetoes := wiring.vetoes(directory):
        return f"set up, but switched off by {', '.join(vetoes)}. Change that."
    return f"set up. {wiring.next_step}" if job.changes else "already set up."


def _remedy(failure: Untouched, job: Job) -> str:
    if job.removing or failure.file in job.wiring.former:
        return "Mend it and run this again, or take the agent-id entries out yourself."
    if isinstance(failure.file, OwnFile):
        return "Move it away or mend it, and run this again."
    return f"Mend it and run this again, or merge this into it:\n{failure.file.wired(None)}"
