"""What tests of edits ask of an agent."""

from identity.agents.discover import Query

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def overlaps(conversation):
    found = conversation.shell.whoami().overlaps
    return [(each.file, each.agent, each.same_checkout) for each in found]


def warns(text):
    return "has also edited" in (text or "")


def commit(home, cwd=None):
    home.git("add", ".", cwd=cwd)
    home.git("commit", "-m", "Save", cwd=cwd)


def mine(conversation):
    work = conversation.shell.whoami().uncommitted
    return list(work.mine) if work else []


def statuses(machine, path, cwd=None):
    """The status of each agent's edit of a file, as `who --all` gives it."""
    listing = machine.shell(cwd=cwd).discover(Query(file=path, include_stopped=True, limit=0))
    return {each.agent.session_id: each.edit.status for each in listing}


def change_line(conversation, number, path="long.py"):
    return conversation.run(f"sed -i '{number}s/.*/{conversation.id} {number}/' {path}")


def in_turns(*conversations):
    for each in conversations:
        each.prompt()
    return conversations
