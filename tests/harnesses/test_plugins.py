"""The JavaScript that OpenCode and OMP load, run by Node."""

import json
import shutil
import subprocess

import pytest

from identity import harnesses
from identity.setup.install import Install
from tests.support import claude as cc
from tests.support.home import CLI, SERVER

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

HARNESS = """
import { spawn } from "node:child_process";
import { once } from "node:events";
import { AgentId } from "./plugin.mjs";

if (process.argv[2]) {
  const server = spawn(process.argv[2], { stdio: ["pipe", "pipe", "inherit"] });
  server.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\\n');
  await once(server.stdout, "data");
}
const plugin = await AgentId({ client: { session: { get: async () => null } }, directory: "." });
const parts = [{ type: "text", text: "字".repeat(1e5) }];
await plugin["chat.message"]({ sessionID: "s" }, { parts });
const types = ["permission.asked", "permission.replied", "session.idle", "question.asked"];
const properties = { sessionID: "s" };
await Promise.all(types.map((type) => plugin.event({ event: { type, properties } })));
const system = [];
await plugin["experimental.chat.system.transform"]({ sessionID: "s" }, { system });
console.log(JSON.stringify(system));
await once(process.stdin, "data");
"""


@pytest.mark.parametrize(("command", "server"), [(CLI, ""), ("/no/such/command", SERVER)])
def test_events_arrive_in_order_through_a_command_or_with_no_process_at_all(home, command, server):
    home.run("config", "set", "--scope", "user", "Be brief. 字")
    wiring = harnesses.adapter("opencode").wiring(home.env, Install(command, SERVER))
    (plugin,) = (file.text for file in wiring.files if file.path.endswith("agent-id.js"))
    (home.project / "plugin.mjs").write_text(plugin, "utf-8")
    (home.project / "harness.mjs").write_text(HARNESS, "utf-8")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    argv = [shutil.which("node"), "harness.mjs", server]
    with subprocess.Popen(argv, env=home.env, cwd=home.project, **pipes) as node:
        try:
            (told,) = json.loads(node.stdout.readline())
            assert home.out("lookup", "s") in told and "Be brief. 字" in told
            assert cc.state(home, "s") == "blocked"
        finally:
            node.kill()


def test_the_last_event_arrives_although_the_harness_exits_at_once(home):
    wiring = harnesses.adapter("opencode").wiring(home.env, Install(CLI, SERVER))
    (plugin,) = (file.text for file in wiring.files if file.path.endswith("agent-id.js"))
    (home.project / "plugin.mjs").write_text(plugin, "utf-8")
    ending = """
    plugin.event({ event: { type: "session.idle", properties: { sessionID: "s" } } });
    for (let turn = 0; turn < 2; turn++) await null;
    process.exit();
    """
    (home.project / "harness.mjs").write_text(HARNESS.partition("const types")[0] + ending, "utf-8")
    subprocess.run(
        [shutil.which("node"), "harness.mjs"], env=home.env, cwd=home.project, check=True
    )
    assert "idle\tfinished" in home.out("log", "s")
