"""Captured payloads in, neutral events and replies out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from identity import harnesses
from identity.harnesses.common import with_session_id
from identity.model.errors import Refused
from identity.model.events import Outcome
from tests.support.home import PAYLOADS, payload

SHELL_PIECES = ["agent-id ", "'", '"', "$(", ")", "`", "; ", "\\", "#", "<<", "a=", "\n"]
KINDS = {
    "claude": {
        "start": "SessionStart.startup SessionStart.clear SessionStart.fork SubagentStart",
        "compact": "SessionStart.compact PreCompact",
        "prompt": "UserPromptSubmit UserPromptSubmit.task-notification",
        "blocked": "PermissionRequest.mcp Notification.permission_prompt",
        "tool_done": "PostToolBatch PostToolUse.Bash PostToolUseFailure.Bash",
        "turn_end": "Stop StopFailure Notification.idle_prompt",
        "end": "SessionEnd.clear SessionEnd.other SubagentStop",
        "tool_call": "PreToolUse.mcp",
        "activity": "CwdChanged",
        None: "MessageDisplay ConfigChange.skills",
    },
    "codex": {
        "start": "SessionStart.resume SessionStart.fork SubagentStart.subagent",
        "prompt": "UserPromptSubmit UserPromptSubmit.subagent",
        "blocked": "PermissionRequest",
        "tool_done": "PostToolUse",
        "turn_end": "Stop",
        "end": "SessionEnd.other SubagentStop.subagent",
    },
    "gemini": {
        "start": "SessionStart.startup SessionStart.resume SessionStart.clear",
        "prompt": "BeforeAgent",
        "tool_call": "BeforeTool.mcp",
        "tool_done": "AfterTool",
        "turn_end": "AfterAgent",
        "end": "SessionEnd.exit SessionEnd.clear",
    },
}


def parse(name, env=None, **changes):
    return harnesses.adapter(name.partition("/")[0]).parse(payload(name, **changes), env or {})


def respond(harness, message, **outcome):
    module = harnesses.adapter(harness)
    return module.reply(message, module.parse(message, {}), Outcome(session_id="me", **outcome))


@pytest.mark.parametrize("harness", KINDS)
def test_each_payload_has_its_kind(harness):
    expected = {name: kind for kind, names in KINDS[harness].items() for name in names.split()}
    events = {name: parse(f"{harness}/hook.{name}") for name in expected}
    assert {name: event and event.kind for name, event in events.items()} == expected


def test_claude_vouches_for_its_subagents_only_at_its_own_stop():
    names = ("Stop", "Stop.background-task", "StopFailure", "SubagentStop.compaction")
    assert [parse(f"claude/hook.{n}").subagents_done for n in names] == [True, False, False, False]


def test_a_role_alone_does_not_make_a_subagent():
    env = {"CLAUDE_PID": "7", "CLAUDE_PROJECT_DIR": "/launched"}
    event = parse("claude/hook.SessionStart.startup.agent", env)
    assert (event.role, event.agent_id) == ("me", None)
    assert (event.harness_pid, event.launch_dir) == (7, "/launched")


@pytest.mark.parametrize("name", ["claude/hook.SubagentStop", "codex/hook.SubagentStop.subagent"])
def test_a_nameless_subagents_stop_is_not_its_parents(name):
    assert parse(name, agent_id="") is None


def test_a_codex_subagent_is_its_own_thread():
    sent = payload(name := "codex/hook.UserPromptSubmit.subagent")
    event = parse(name)
    assert (event.subject_id, event.parent_id) == (sent["agent_id"], sent["session_id"])


def test_gemini_takes_context_at_the_prompt_and_knows_the_users_words():
    assert not parse("gemini/hook.SessionStart.clear").takes_context
    prompt = parse("gemini/hook.BeforeAgent")
    assert (prompt.takes_context, prompt.prompt) == (True, "RUN:main")


def test_gemini_is_compacted_only_on_request():
    def compress(trigger):
        return parse("gemini/hook.SessionEnd.exit", hook_event_name="PreCompress", trigger=trigger)

    assert (compress("manual").kind, compress("auto")) == ("compact", None)


def claude_call(tool, arguments):
    message = payload(
        "claude/hook.PreToolUse.mcp", tool_name=f"mcp__agent-id__{tool}", tool_input=arguments
    )
    output = (respond("claude", message) or {}).get("hookSpecificOutput", {})
    assert set(output) <= {"hookEventName", "updatedInput"}, "a hook must not decide permissions"
    return output.get("updatedInput")


def gemini_call(tool, arguments):
    message = payload(
        "gemini/hook.BeforeTool.mcp", tool_name=f"mcp_agent-id_{tool}", tool_input=arguments
    )
    return (respond("gemini", message) or {}).get("hookSpecificOutput", {}).get("tool_input")


def opencode_call(tool, arguments):
    message = {"event": "tool.execute.before", "session_id": "s", "tool": f"agent-id_{tool}"}
    return (respond("opencode", message | {"args": arguments}) or {}).get("args")


def omp_call(tool, arguments, prefix="mcp__agent_id_"):
    message = {"event": "tool_call", "session_id": "s", "tool": prefix + tool, "input": arguments}
    return (respond("omp", message) or {}).get("input")


def omp_write(tool, arguments):
    given = {"path": f"xd://mcp__agent_id_{tool}", "content": json.dumps(arguments or {})}
    changed = omp_call("write", given, prefix="")
    return changed and json.loads(changed["content"])


@pytest.mark.parametrize("call", [claude_call, gemini_call, opencode_call, omp_call, omp_write])
def test_our_tools_are_told_the_true_caller(call):
    assert call("annotate", {"summary": "x", "session_id": "typed"}) == {
        "summary": "x",
        "session_id": "me",
    }
    assert call("whoami", None) == call("register", {"session_id": " "}) == {"session_id": "me"}
    assert call("register", {"session_id": "my-worker"}) is None
    assert call("extra_whoami", {}) is None


@pytest.mark.parametrize(
    "marked",
    [
        "@agent-id current",
        "cd x && name=$(@agent-id whoami)",
        "@'/my tools/agent-id' --help",
        'echo "I am $(@agent-id whoami) of `@agent-id current`" | cat',
        "if A=1 @agent-id lookup x; then\n  @./bin/agent-id discover 2>&1\nfi",
        "git commit -m 'Fix it; agent-id whoami was slow' && @agent-id whoami",
        'git commit -m "Run: (agent-id setup) and \\$(agent-id doctor)"',
        "git commit -F - <<EOF\nagent-id whoami is quicker\nEOF",
        'git commit -m "$(cat <<EOF\nagent-id whoami is quicker\nEOF\n)"',
        "echo use agent-id whoami # or; agent-id current",
        "cat agent-id.md docs/agent-id/x > agent-id",
        "tools=(agent-id git); cd agent-id && omp -p hello",
        "agent-id-mcp --warm",
        "AGENT_ID_SESSION_ID=worker agent-id current",
    ],
)
def test_omp_names_the_session_only_where_a_command_runs_agent_id(marked):
    """`@` marks where the variable goes. Current OMP refuses a call that has an `env` argument."""
    told = {"command": marked.replace("@", "AGENT_ID_SESSION_ID=me ")} if "@" in marked else None
    assert omp_call("bash", {"command": marked.replace("@", "")}, prefix="") == told


@given(st.text("agent-id \n'\"`$()<;&|\\#=") | st.lists(st.sampled_from(SHELL_PIECES)).map("".join))
def test_any_command_line_gains_nothing_but_the_variable(command):
    told = with_session_id({"command": command}, "s") or {"command": command}
    assert told["command"].replace("AGENT_ID_SESSION_ID=s ", "") == command


def test_omp_keeps_a_session_id_that_the_command_was_given():
    given = {"command": "agent-id current", "env": {"AGENT_ID_SESSION_ID": "worker"}}
    assert omp_call("bash", given, prefix="") is None


@pytest.mark.parametrize(
    ("answer", "summary"),
    [
        ('\n"Fixing the parser."\n\nHope that helps!', "Fixing the parser"),
        ("Tidying .gitignore", "Tidying .gitignore"),
        ("word " * 40, ("word " * 16).strip()),
        ("字" * 200, "字" * 80),
        (" ** ", None),
    ],
)
def test_a_small_models_answer_becomes_one_short_line(answer, summary):
    message = {"event": "summary", "session_id": "s", "summary": answer}
    assert harnesses.adapter("omp").parse(message, {}).summary == summary


CAPTURED = sorted(f"{file.parent.name}/{file.stem}" for file in PAYLOADS.glob("*/hook.*.json"))


@given(st.sampled_from(CAPTURED), st.data())
def test_a_field_of_the_wrong_type_never_crashes_a_hook(name, data):
    message = payload(name)
    odd = st.sampled_from([None, 1, "", [], [{}], {"a": []}])
    message[data.draw(st.sampled_from(sorted(message)))] = data.draw(odd)
    module = harnesses.adapter(name.partition("/")[0])
    try:
        if event := module.parse(message, {"CLAUDE_PID": "x", "HOOK_EVENT": name.split(".")[1]}):
            module.reply(message, event, Outcome(session_id="me", context="text"))
    except Refused as error:
        assert "session_id" in str(error) or "sessionId" in str(error)


def test_a_harness_without_hooks_is_refused():
    with pytest.raises(Refused, match="claude, codex"):
        harnesses.adapter("zed")
