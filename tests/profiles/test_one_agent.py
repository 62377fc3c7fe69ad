"""Instructions and roles for one running agent, and when it hears of a change."""

import pytest

from identity.agents.annotate import Annotation
from identity.api import Tools
from identity.model.errors import Refused
from identity.model.revisions import Edit
from tests.support import claude as cc
from tests.support.both_stores import *  # noqa: F403

RULE = "Only touch the tests."
REVIEW = "Never edit files."


@pytest.fixture
def pair(home, talk):
    """Two agents in one repository, each in a turn."""
    home.repository(home.project)
    both = talk("A"), talk("B")
    for each in both:
        each.prompt()
    return both


def tools(conversation, session_id=None):
    machine = conversation.machine
    return Tools(lambda _: machine.server(conversation.process, session_id=session_id))


def save(machine, text, **where):
    return machine.shell().profiles(**where).configure(Edit(append_prompt=text))


def tool_result(conversation, **changes):
    return conversation.send("PostToolBatch", **changes) or ""


def test_a_change_reaches_a_working_agent_and_its_subagent_once(machine, pair):
    ada, _ = pair
    ada.start_subagent("x")
    updated_at = ada.snapshot.agent.updated_at
    assert save(machine, RULE).to_be_told == 3
    assert (ada.snapshot.has_yet_to_hear, ada.snapshot.agent.updated_at) == (True, updated_at)
    assert (tool_result(ada, is_taken=False), ada.snapshot.has_yet_to_hear) == ("", True)
    assert [RULE in tool_result(ada) for _ in range(2)] == [True, False]
    assert [RULE in tool_result(ada, agent_id="x") for _ in range(2)] == [True, False]
    assert (ada.prompt(), ada.snapshot.has_yet_to_hear) == (None, False)


def test_nothing_is_pending_for_its_author_another_role_or_after_an_undo(machine, pair):
    ada, bob = pair
    assert save(machine, REVIEW, role="reviewer").to_be_told == 0
    tools(ada).configure(append_prompt=RULE)
    assert [each.snapshot.has_yet_to_hear for each in pair] == [False, True]
    assert tool_result(ada) == ""
    machine.shell().profiles().undo()
    assert [each.snapshot.has_yet_to_hear for each in pair] == [True, False]
    assert tool_result(bob) == ""


def test_its_own_layer_reaches_its_subagents_and_forks_and_ends_with_a_clear(machine, pair):
    ada, bob = pair
    save(machine, "Be brief.")
    reply = tools(ada).configure(scope="agent", append_prompt=RULE)
    assert (reply.current_config.system_prompt, reply.reach) == (f"Be brief.\n\n{RULE}", None)
    assert RULE not in tool_result(bob)
    assert RULE in ada.send("SubagentStart", agent_id="x")
    assert RULE in ada.send("SessionStart.compact")
    ada.send("SessionEnd.resume")
    ada.id = "fork"
    assert RULE in ada.send("SessionStart.fork")
    tools(ada).configure(scope="agent", append_prompt="Only for the fork.")
    assert tools(bob, "A").whoami().current_config.system_prompt == f"Be brief.\n\n{RULE}"
    assert RULE not in ada.clear("C")
    assert (
        RULE
        in bob.machine.hook(machine.start("claude"), cc.event("SessionStart.resume", "A"))[
            "hookSpecificOutput"
        ]["additionalContext"]
    )
    forked = machine.start("claude --resume A --fork-session")
    assert RULE in cc.context(machine.hook(forked, cc.event("SessionStart.fork", "D")))


def test_an_agent_never_writes_anothers_layer(machine, pair):
    ada, bob = pair
    ada.start_subagent("x")
    number = save(machine, RULE, agent="A").revision.number
    for attempt in (
        lambda: bob.shell.profiles(agent="A").configure(Edit(append_prompt="Mine.")),
        lambda: bob.shell.profiles().rollback(number),
        lambda: bob.shell.set_role("A", "reviewer"),
    ):
        with pytest.raises(Refused, match="an agent cannot change"):
            attempt()
    with pytest.raises(Refused, match="no change to undo"):
        tools(ada, "A.x").configure(undo=True)
    reply = tools(ada, "A.x").configure(scope="agent", append_prompt="And be quick.")
    assert reply.current_config.system_prompt == f"{RULE}\n\nAnd be quick."


def test_its_own_layer_is_reviewed_undone_exported_and_pruned(home, machine, pair, tmp_path):
    ada, bob = pair
    settings = home.config / "config.toml"
    earlier = settings.read_text() if settings.exists() else ""
    home.settings(f'self_edit = "review"\n{earlier}')
    proposal = tools(ada).configure(scope="agent", append_prompt=RULE)
    assert (proposal.status, tool_result(ada)) == ("pending", "")
    machine.shell().profiles().approve(proposal.revision, force=False)
    assert RULE in tool_result(ada)
    last = save(machine, "Slowly.", agent="A").revision.number
    assert machine.shell().profiles(agent="A").undo().profile.system_prompt == RULE
    machine.shell().export_to(str(tmp_path / "backup"), lambda *_: None)
    ada.kill()
    list(machine.shell().prune(2**62, dry_run=False, progress=lambda *_: None))
    assert machine.shell().profiles().history(everyone=True) == []
    assert save(machine, "Be brief.").revision.number == last + 2
    machine.shell().import_from(str(tmp_path / "backup"), lambda *_: None)
    assert machine.shell().profiles(agent="A").report().profile.system_prompt.endswith(RULE)
    assert RULE not in tool_result(bob)


def test_the_user_gives_a_role_and_takes_it_back(home, machine, talk, pair):
    save(machine, REVIEW, role="reviewer")
    (ada := talk("C", env={"AGENT_ID_ROLE": "coder"})).prompt()
    assert machine.shell().set_role("C", "reviewer").has_yet_to_hear
    told = tool_result(ada)
    assert ("role reviewer" in told, REVIEW in told, tool_result(ada)) == (True, True, "")
    assert not ada.snapshot.has_yet_to_hear
    assert REVIEW in ada.clear("D")
    machine.shell().set_role("D", None)
    told = ada.prompt()
    assert ("role coder" in told, "disregard" in told) == (True, True)
    assert [each.role for each in machine.shell().desk.log("C") if each.role] == ["reviewer"]


def test_an_agent_becomes_the_reviewer_and_stays_so(machine, talk, pair):
    ada, _ = pair
    save(machine, REVIEW, role="reviewer")
    reply = tools(ada).configure(become="reviewer")
    assert (reply.role, reply.current_config.system_prompt) == ("reviewer", REVIEW)
    assert (tool_result(ada), ada.snapshot.has_yet_to_hear) == ("", False)
    assert REVIEW in ada.send("SessionStart.compact")
    ada.kill()
    again = talk("A", env={"AGENT_ID_ROLE": "coder"})
    assert REVIEW in again.start_context
    assert "no instructions of its own" in tools(again).configure(become="tester").note
    assert tools(again).configure(clear=["role"]).role == "coder"


def test_undo_takes_back_a_change_of_role_if_that_came_last(pair):
    ada, _ = pair
    tools(ada).configure(scope="agent", append_prompt=RULE)
    tools(ada).configure(become="reviewer")
    tools(ada).configure(scope="project", append_prompt="Be brief.")
    undone = [tools(ada).configure(undo=True) for _ in range(3)]
    assert [each.current_config.system_prompt for each in undone] == [RULE, RULE, ""]
    assert ("role to reviewer" in undone[1].note, ada.snapshot.agent.launch.role) == (True, None)
    assert tool_result(ada) == ""


@pytest.mark.parametrize("mode", ["review", "locked"])
def test_under_self_edit_an_agent_cannot_change_its_role(talk, mode):
    ada = talk("A", env={"AGENT_ID_SELF_EDIT": mode})
    with pytest.raises(Refused, match="`agent-id role A reviewer`"):
        ada.shell.profiles().become("reviewer")
    assert ada.snapshot.agent.launch.role is None


def test_a_role_from_its_launch_outlasts_a_resume_without_the_variable(machine, talk, pair):
    save(machine, REVIEW, role="reviewer")
    talk("R", env={"AGENT_ID_ROLE": "reviewer"}).kill()
    again = talk("R")
    assert REVIEW in again.start_context and REVIEW in again.clear("S")


def test_undo_takes_back_the_callers_own_change_and_says_so(machine, pair):
    ada, bob = pair
    save(machine, "Be brief.")
    tools(ada).configure(append_prompt="Use tabs.", extra_config={"tabs": True})
    tools(bob).configure(append_prompt="Never push to main.", extra_config={"push": False})
    reply = tools(ada).configure(undo=True)
    assert reply.current_config.system_prompt == "Be brief.\nNever push to main."
    assert reply.current_config.extra_config == {"push": False}
    assert f"by {ada.name}: Use tabs." in reply.note
    update = machine.shell().profiles().undo()
    assert (update.profile.system_prompt, update.undone.revision.author) == ("Be brief.", bob.name)


def test_undo_refuses_a_change_that_another_has_built_on(pair):
    ada, bob = pair
    tools(ada).configure(append_prompt="Use tabs.\nWrap at 80.")
    tools(bob).configure(system_prompt="Use tabs.\nWrap at 100.")
    with pytest.raises(Refused, match=f"{bob.name} has changed the same text"):
        tools(ada).configure(undo=True)


def test_in_gemini_cli_a_rule_that_a_subagent_may_have_read_is_repeated_after_it(home, machine):
    gemini = machine.start("gemini")

    def send(name, **fields):
        reply = machine.hook(gemini, {"hook_event_name": name, "session_id": "G", **fields})
        return RULE in str(reply)

    send("BeforeAgent")
    save(machine, RULE)
    used = ["read_file", "read_file", "invoke_agent", "invoke_agent"]
    assert [send("AfterTool", tool_name=each) for each in used] == [True, False, True, False]


def test_a_reserved_name_passes_to_the_first_conversation_launched_under_it(machine, talk, pair):
    lead, _ = pair
    (reserved := machine.shell(session_id="job-w1")).register()
    reserved.annotate(Annotation(alias="w1"))
    machine.shell().set_role("w1", "tester")
    save(machine, RULE, agent="w1")
    lead.shell.annotate(Annotation(waiting_on="w1"))
    first, second = (talk(each, env={"AGENT_ID_SESSION_ID": "job-w1"}) for each in ("W", "X"))
    assert (machine.shell().session_id_of("w1"), lead.snapshot.awaited_name) == ("W", first.name)
    assert machine.shell().lookup("job-w1").successor_name == first.name
    assert (RULE in first.start_context, first.snapshot.agent.launch.role) == (True, "tester")
    assert RULE not in second.start_context
    talk("nested", env={"AGENT_ID_SESSION_ID": "A"})
    assert lead.state[0] == "waiting"


@pytest.mark.parametrize(
    ("first", "own", "later", "left"),
    [
        ("", "Test:\n```\nmake\n```", "Lint:\n```\nruff\n```", "Lint:\n```\nruff\n```"),
        ("", "Never:\n- use tabs", "Never:\n- push", "Never:\n- push"),
        ("Never:\n- push\nAlways:", "Never:\nAlways:", "- lint", "Never:\n- push\nAlways:\n- lint"),
        ("A\nold\nB", "A\nnew\nB", "C", "A\nold\nB\nC"),
    ],
)
def test_an_undo_keeps_every_other_line_in_its_place(machine, pair, first, own, later, left):
    ada, bob = pair
    if first:
        save(machine, first)
    tools(ada).configure(system_prompt=own)
    tools(bob).configure(append_prompt=later)
    assert tools(ada).configure(undo=True).current_config.system_prompt == left


def test_an_undo_takes_back_a_nested_key(pair):
    ada, bob = pair
    tools(bob).configure(extra_config={"lint": {"width": 80}})
    tools(ada).configure(extra_config={"lint": {"tabs": True}})
    tools(bob).configure(extra_config={"lint": {"strict": True}})
    left = tools(ada).configure(undo=True).current_config.extra_config
    assert left == {"lint": {"width": 80, "strict": True}}


@pytest.mark.parametrize("since", ["reworded", "removed", "new role", "fork"])
def test_an_undo_never_takes_another_rule_in_place_of_the_callers(machine, pair, since):
    ada, bob = pair
    save(machine, "Never push.", scope="user")
    machine.shell().set_role("A", "coder")
    scope = {"new role": "role", "fork": "agent"}.get(since, "project")
    tools(ada).configure(scope=scope, append_prompt="Wrap at 80.")
    if since == "reworded":
        tools(bob).configure(system_prompt="Wrap at 100.")
    elif since == "removed":
        tools(bob).configure(clear=["system_prompt"])
    elif since == "new role":
        machine.shell().set_role("A", "tester")
    else:
        ada.send("SessionEnd.resume")
        ada.id = "fork"
        ada.send("SessionStart.fork")
    with pytest.raises(Refused, match="revision"):
        tools(ada).configure(undo=True)


def test_a_change_for_one_agent_never_touches_a_shared_layer(machine, pair):
    number = save(machine, "Never push.").revision.number
    save(machine, RULE, agent="A")
    with pytest.raises(Refused, match="--agent A"):
        machine.shell().profiles().undo()
    with pytest.raises(Refused, match="not both"):
        save(machine, RULE, agent="A", scope="project")
    assert machine.shell().profiles(agent="A").rollback(number).revision.layer.agent == "A"


def test_a_chosen_role_stays_out_of_a_conversation_resumed_in_its_place(machine, pair):
    ada, _ = pair
    save(machine, REVIEW, role="reviewer")
    machine.shell().set_role("A", "reviewer")
    ada.send("SessionEnd.resume")
    ada.id = "unrelated"
    assert REVIEW not in ada.send("SessionStart.resume")


def test_an_agent_is_not_told_of_a_role_and_a_rule_that_it_chose(machine, pair):
    ada, _ = pair
    save(machine, REVIEW, role="reviewer")
    tools(ada).configure(become="reviewer")
    tools(ada).configure(scope="agent", append_prompt=RULE)
    assert tool_result(ada) == ""


def test_an_undo_leaves_a_later_change_pending(talk, pair):
    ada, bob = pair
    (cy := talk("C")).prompt()
    tools(ada).configure(append_prompt="One.")
    tool_result(cy)
    tools(bob).configure(append_prompt="Two.")
    tools(ada).configure(undo=True)
    assert cy.snapshot.has_yet_to_hear


def test_a_role_or_rule_for_a_replaced_agent_goes_to_its_successor(machine, pair):
    pair[0].clear("N")
    assert machine.shell().set_role("A", "reviewer").agent.session_id == "N"
    assert save(machine, RULE, agent="A").revision.layer.agent == "N"


def test_resume_keeps_a_lock_on_instructions(machine, talk):
    talk("A", env={"AGENT_ID_SELF_EDIT": "locked"}).kill()
    assert machine.shell().desk.plan_resumption("A").command.variables == {
        "AGENT_ID_SELF_EDIT": "locked"
    }
