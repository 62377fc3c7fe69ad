"""Who is calling, as a table over `Origin`."""

import pytest

from identity.callers.resolve import resolve, resolve_registrant
from identity.model.errors import Refused
from tests.support import claude as cc
from tests.support.home import payload

OURS, CLAUDE, CODEX = "AGENT_ID_SESSION_ID", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"
NOBODY = (None, None)
THREAD = {"threadId": "T"}


@pytest.fixture
def processes(machine):
    """`bound` is on the conversation B, having left A. `inner` inherited B, and is on I."""
    commands = {
        "sh": "sh -c agent-id",
        "terminal": "-bash",
        "script": "python deploy.py",
        "bound": "claude",
        "inner": "claude -p",
        "unhooked": "claude",
        "gemini": "node /lib/gemini-cli/gemini.js",
        "daemon": "codex app-server",
        "editor": "code",
    }
    started = {name: machine.start(command) for name, command in commands.items()}
    for session_id in "AB":
        machine.hook(started["bound"], cc.event(cc.START, session_id))
    machine.hook(started["inner"], cc.event(cc.START, "I"), env={OURS: "B"})
    machine.hook(started["daemon"], payload("codex/hook.SessionStart.startup", session_id="T"))
    return lambda names: [started[name] for name in names.split()]


def who(session, session_id=None, resolver=resolve):
    caller = resolver(session.registry, session.sender, session_id)
    return caller.session_id, caller.source


@pytest.mark.parametrize(
    ("ancestry", "env", "argument", "expected"),
    [
        ("terminal", {}, None, NOBODY),
        ("terminal", {OURS: "W"}, None, ("W", "environment")),
        ("terminal", {OURS: " "}, " ", NOBODY),
        ("terminal", {OURS: "W"}, "X", ("X", "argument")),
        ("sh bound", {}, None, ("B", "binding")),
        ("script sh bound terminal", {}, None, ("B", "binding")),
        ("sh bound", {CLAUDE: "C"}, None, ("C", "environment")),
        ("sh bound", {CODEX: "T"}, None, ("B", "binding")),
        ("sh bound", {OURS: "W"}, None, ("W", "environment")),
        ("sh inner sh bound", {OURS: "B"}, None, ("I", "binding")),
        ("sh inner sh bound", {OURS: "W"}, None, ("W", "environment")),
        ("sh unhooked", {}, None, NOBODY),
        ("sh unhooked sh bound", {OURS: "B", CLAUDE: "U"}, None, ("U", "environment")),
        ("sh gemini sh bound", {"GEMINI_CLI": "1", CLAUDE: "B"}, None, NOBODY),
        ("sh daemon", {CODEX: "T"}, None, ("T", "environment")),
        ("sh daemon", {CODEX: "new", OURS: "W"}, None, ("new", "environment")),
        ("", {CODEX: "T"}, None, ("T", "environment")),
        ("", {CODEX: "new", OURS: "B"}, None, ("new", "environment")),
        ("", {CODEX: "T", CLAUDE: "B"}, None, NOBODY),
    ],
)
def test_a_command(machine, processes, ancestry, env, argument, expected):
    assert who(machine.shell(*processes(ancestry), env=env), argument) == expected


@pytest.mark.parametrize(
    ("ancestry", "env", "is_agent"),
    [
        ("terminal", {}, False),
        ("script terminal", {}, False),
        ("terminal", {OURS: "W"}, True),
        ("sh gemini", {"GEMINI_CLI": "1"}, True),
        ("", {CODEX: "T", CLAUDE: "B"}, True),
    ],
)
def test_only_a_command_with_no_sign_of_a_session_is_the_users(
    machine, processes, ancestry, env, is_agent
):
    assert (
        resolve(machine.registry, machine.sender(*processes(ancestry), env=env)).is_agent
        is is_agent
    )


@pytest.mark.parametrize(
    ("ancestry", "client", "meta", "env", "argument", "expected"),
    [
        ("bound", "claude-code", {}, {CLAUDE: "A"}, None, ("B", "binding")),
        ("sh bound", "claude-code", {}, {OURS: "W"}, None, ("B", "binding")),
        ("bound", "claude-code", {}, {}, "B.x", ("B.x", "argument")),
        ("script sh bound", "python", {}, {CLAUDE: "B", OURS: "B"}, None, NOBODY),
        ("terminal bound", "python", {}, {}, None, NOBODY),
        ("unhooked", "claude-code", {}, {CLAUDE: "U"}, None, ("U", "environment")),
        ("unhooked", "claude-code", {}, {CLAUDE: "U", OURS: "W"}, None, ("W", "environment")),
        ("unhooked", "claude-code", {}, {CLAUDE: "U", OURS: "B"}, None, ("U", "environment")),
        ("editor", "code", {}, {OURS: "A"}, None, ("A", "environment")),
        ("daemon", "codex-mcp-client", THREAD, {OURS: "W"}, None, ("T", "request")),
        ("daemon", "codex-mcp-client", THREAD, {}, "T", ("T", "request")),
        ("daemon", "codex-mcp-client", {}, {OURS: "W", CODEX: "T"}, None, NOBODY),
    ],
)
def test_a_server(machine, processes, ancestry, client, meta, env, argument, expected):
    session = machine.server(*processes(ancestry), name=client, meta=meta, env=env)
    assert who(session, argument) == expected


def test_an_argument_may_not_contradict_the_request(machine, processes):
    with pytest.raises(Refused, match="your harness says you are T"):
        who(machine.server(*processes("daemon"), meta=THREAD), "B")


@pytest.mark.parametrize(
    ("ancestry", "argument", "expected", "is_reserved"),
    [
        ("bound", None, ("B", "binding"), False),
        ("bound", "B", ("B", "argument"), False),
        ("bound", "W", ("W", "argument"), True),
        ("editor", None, ("mcp-1", "connection"), False),
        ("editor", "chat", ("chat", "argument"), False),
    ],
)
def test_whom_register_names(machine, processes, ancestry, argument, expected, is_reserved):
    session = machine.server(*processes(ancestry), name="any")
    assert who(session, argument, resolve_registrant) == expected
    assert resolve_registrant(machine.registry, session.sender, argument).is_reserved is is_reserved


def test_a_daemons_variables_are_believed_for_none_of_its_conversations(machine, processes):
    (daemon,), env = processes("daemon"), {"AGENT_ID_ROLE": "first", "AOS_NATIVE_SESSION": "uz86"}
    machine.hook(daemon, payload("codex/hook.SessionStart.startup", session_id="hooked"), env=env)
    machine.server(daemon, name="codex-mcp-client", meta={"threadId": "tooled"}, env=env).register()
    for thread in ("hooked", "tooled"):
        me = machine.server(
            daemon, name="codex-mcp-client", meta={"threadId": thread}, env=env
        ).whoami()
        assert (me.identity.role, me.label) == (None, me.identity.name)
    sandboxed = machine.shell(env=env | {CODEX: "hooked"}).whoami()
    assert sandboxed.label == sandboxed.identity.name


@pytest.mark.parametrize(
    ("command", "event", "marker"),
    [("omp acp", "session_start", "OMPCODE"), ("opencode serve", "session.opened", "OPENCODE")],
)
def test_a_daemons_plugin_may_name_its_own_conversations_only(machine, command, event, marker):
    daemon = machine.start(command)
    for session_id in ("first", "second"):
        machine.hook(daemon, {"event": event, "session_id": session_id})
    machine.shell(session_id="outer").register()
    found = [
        who(machine.shell(daemon, env={marker: "1", OURS: each})) for each in ("first", "outer")
    ]
    assert found == [("first", "environment"), NOBODY]
    assert machine.state("first") == "idle"
