"""The harnesses: how each is pointed at the scripted model, and how it names its tools."""

import json
import os
import re
import subprocess

from tests.lab.driver import Harness, Tool
from tests.lab.model import Call, Json


class Claude(Harness):
    name, commands = "claude", ("claude -p", "claude --continue -p")
    tool_prefix, shell_name = "mcp__agent-id__", "Bash"
    flags = ("--allowedTools=Bash,Agent,Edit,Write", "--permission-mode=default")
    ready = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
    busy = re.compile(r"esc to interrupt|agents? to finish(?!.*● done)", re.DOTALL)

    def configure(self) -> None:
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "dummy"}
        self.env |= {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
        }
        self.write(
            ".claude.json",
            {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}},
        )
        self.write(
            ".claude.json", {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}}
        )

    def spawn(self, prompt: str) -> list[Call]:
        task = {
            "description": "lab",
            "prompt": prompt,
            "subagent_type": "general-purpose",
            "run_in_background": False,
        }
        return [Call("Agent", task)]

    def create(self, path: str, text: str) -> Call:
        return Call("Write", {"file_path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        read = Call("Read", {"file_path": path}, plumbing=True)
        return [read, Call("Edit", {"file_path": path, "old_string": old, "new_string": new})]

    def refuse_edits(self) -> None:
        self.flags = ("--permission-mode=default",)

    def ask(self, question: Json) -> Call:
        return Call("AskUserQuestion", {"questions": [question | {"multiSelect": False}]})


CODEX_CONFIG = """\
model = "lab"
model_provider = "lab"
model_catalog_json = "{catalog}"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_updates = false }}
model_providers.lab = {{ name = "lab", base_url = "{url}/v1", wire_api = "responses" }}

[sandbox_workspace_write]
exclude_slash_tmp = true  # so a scratch home there is as read-only to the shell as a real one
"""
CODEX_MODEL = {  # A model outside Codex's catalogue gets no `apply_patch` tool.
    "slug": "lab",
    "display_name": "lab",
    "base_instructions": "lab",
    "apply_patch_tool_type": "freeform",
    "shell_type": "unified_exec",
    "truncation_policy": {"mode": "bytes", "limit": 10_000},
    "context_window": 272_000,
    "visibility": "list",
    "priority": 0,
    "supported_in_api": True,
    "support_verbosity": False,
    "supported_reasoning_levels": [],
    "experimental_supported_tools": [],
}


class Codex(Harness):
    name, commands = "codex", ("codex exec", "codex exec resume --last")
    flags = ("--skip-git-repo-check",)
    ready, plan_mode = "lab default", "/plan"
    screen_flags = ("--no-daemon",)

    def configure(self) -> None:
        if not (config := self.home / ".codex/config.toml").exists():
            self.write(".codex/models.json", {"models": [CODEX_MODEL]})
            catalog = config.with_name("models.json")
            trust = f'\n[projects."{self.project}"]\ntrust_level = "trusted"\n'
            config.write_text(CODEX_CONFIG.format(url=self.model.url, catalog=catalog) + trust)

    def tool(self, step: Tool) -> Call:
        return Call(step.name, step.args or {}, "mcp__agent_id")

    def shell(self, command: str) -> Call:  # a login shell would reset PATH
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def spawn(self, prompt: str) -> list[Call]:
        start = Call("spawn_agent", {"message": prompt}, "multi_agent_v1", plumbing=True)
        return [
            start,
            Call(
                "wait_agent",
                lambda text: {"targets": re.findall(r"[\w-]{36}", text)},
                start.namespace,
            ),
        ]

    def create(self, path: str, text: str) -> Call:
        return self.patch("Add", path, *(f"+{line}" for line in text.splitlines()))

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [self.patch("Update", path, "@@", f"-{old}", f"+{new}")]

    def patch(self, verb: str, path: str, *lines: str) -> Call:
        header = f"*** {verb} File: {os.path.relpath(path, self.project)}"
        return Call("apply_patch", "\n".join(["*** Begin Patch", header, *lines, "*** End Patch"]))

    def ask(self, question: Json) -> Call:  # offered only in plan mode
        return Call("request_user_input", {"questions": [question | {"id": "lab"}]})

    def refuse_edits(self) -> None:
        self.flags = (*self.flags, "--sandbox", "read-only")

    def trust_hooks(self) -> None:
        """Trust the hooks now configured, as a user's review would."""
        argv, pipe, null = ["codex", "app-server"], subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            argv, env=self.env, cwd=self.home, text=True, stdin=pipe, stdout=pipe, stderr=null
        ) as p:

            def ask(method: str, **params: object) -> Json:
                print(
                    json.dumps({"id": method, "method": method, "params": params}),
                    file=p.stdin,
                    flush=True,
                )
                return next(
                    dict(m["result"])
                    for m in map(json.loads, p.stdout or ())
                    if m.get("id") == method
                )

            ask("initialize", clientInfo={"name": "lab", "version": "1"})
            hooks = ask("hooks/list", cwds=[str(self.project)])["data"][0]["hooks"]
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")


class Gemini(Harness):
    name, commands = "gemini", ("gemini -p", "gemini --resume latest -p")
    tool_prefix, shell_name = "mcp_agent-id_", "run_shell_command"
    flags = ("--yolo",)
    ready = "Type your message"
    sign_off = (Call("complete_task", {"result": {"response": "done"}}, plumbing=True),)

    def configure(self) -> None:
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url}
        self.env |= {"GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "gemini-2.5-pro"}
        self.write(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        self.write(
            ".gemini/settings.json",
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
            },
        )

    def spawn(self, prompt: str) -> list[Call]:
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def create(self, path: str, text: str) -> Call:
        return Call("write_file", {"file_path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        change = {"file_path": path, "instruction": "lab", "old_string": old, "new_string": new}
        return [Call("replace", change)]

    def ask(self, question: Json) -> Call:
        return Call("ask_user", {"questions": [question | {"type": "choice"}]})


class OpenCode(Harness):
    name, commands = "opencode", ("opencode run", "opencode run --continue")
    ready = "Ask anything"

    def configure(self) -> None:
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.env |= {"npm_config_offline": "true", "npm_config_registry": self.model.url}
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"lab": {}}}
        self.write(
            ".config/opencode/opencode.json", {"model": "lab/lab", "provider": {"lab": provider}}
        )

    def spawn(self, prompt: str) -> list[Call]:
        return [Call("task", {"description": "lab", "prompt": prompt, "subagent_type": "general"})]

    def create(self, path: str, text: str) -> Call:
        return Call("write", {"filePath": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"filePath": path, "oldString": old, "newString": new})]

    def refuse_edits(self) -> None:
        self.write(".config/opencode/opencode.json", {"permission": {"edit": "ask"}})

    def ask(self, question: Json) -> Call:
        return Call("question", {"questions": [question]})


class OpenCode2(OpenCode):
    shell_name = "shell"
    screen_flags = ("--standalone",)
    ready = "Build · lab"  # Its prompt box comes sooner, but drops Enter until the model is known.

    def configure(self) -> None:
        super().configure()
        self.env["PATH"] = f"{os.environ['LAB_HARNESSES']}/opencode2/bin:{self.env['PATH']}"

    def close(self) -> None:
        subprocess.run(["opencode", "service", "stop"], env=self.env, capture_output=True)

    def tool(self, step: Tool) -> Call:
        code = f'return await tools["agent-id"].{step.name}({json.dumps(step.args or {})})'
        return Call("execute", {"code": code})

    def shell(self, command: str) -> Call:
        return Call("shell", {"command": command})

    def spawn(self, prompt: str) -> list[Call]:
        return [Call("subagent", {"description": "lab", "prompt": prompt, "agent": "general"})]

    def create(self, path: str, text: str) -> Call:
        return Call("write", {"path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"path": path, "oldString": old, "newString": new})]


class Omp(Harness):
    name, commands = "omp", ("omp -p", "omp --continue -p")
    ready = "lab"
    sign_off = (Call("yield", {"data": "done"}, plumbing=True),)

    def configure(self) -> None:  # JSON is valid YAML
        self.env["AWS_EC2_METADATA_DISABLED"] = "true"
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": "dummy",
            "api": "openai-completions",
        }
        self.write(
            ".omp/agent/models.yml", {"providers": {"lab": provider | {"models": [{"id": "lab"}]}}}
        )
        self.write(
            ".omp/agent/config.yml",
            {
                "modelRoles": {"default": "lab/lab"},
                "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
                "startup": {"checkUpdate": False, "setupWizard": False},
                "marketplace": {"autoUpdate": "off"},
                "async": {"enabled": False},  # a subagent finishes within its step
            },
        )

    def tool(self, step: Tool) -> Call:
        device = f"xd://mcp__agent_id_{step.name}"
        return Call("write", {"path": device, "content": json.dumps(step.args or {})})

    def spawn(self, prompt: str) -> list[Call]:
        return [Call("task", {"context": "lab", "tasks": [{"agent": "task", "task": prompt}]})]

    def create(self, path: str, text: str) -> Call:
        return Call("write", {"path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        def cite(listing: str) -> Json:
            """An edit names the latest read's header, and a line by its number."""
            header = re.findall(r"\[.+#\w{4}\]", listing)[0]
            numbers = re.findall(rf"^(\d+):{re.escape(old)}$", listing, re.MULTILINE)
            number = numbers[0] if numbers else 999
            return {"input": f"{header}\nPUT {number}.={number}:\n+{new}\n"}

        return [Call("read", {"path": path}, plumbing=True), Call("edit", cite)]

    def refuse_edits(self) -> None:
        self.flags = ("--approval-mode", "always-ask")

    def ask(self, question: Json) -> Call:
        return Call("ask", {"questions": [question | {"id": "lab"}]})


PI_QUESTIONS = """\
export default (pi) => pi.registerTool({
  name: "ask", label: "ask", description: "lab", parameters: { type: "object" },
  async execute(id, { question, options }, signal, update, ctx) {
    const text = await ctx.ui.select(question, options.map(({ label }) => label));
    return { content: [{ type: "text", text }], details: {} };
  },
});
"""


class Pi(Harness):
    name, commands = "pi", ("pi -p", "pi --continue -p")
    tool_prefix, has_subagents = "mcp__agent_id__", False
    ready, busy = "lab", re.compile("Working")

    def configure(self) -> None:
        self.env |= {"PI_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        provider = {"baseUrl": f"{self.model.url}/v1", "apiKey": "dummy"}
        provider |= {"api": "openai-completions", "models": [{"id": "lab"}]}
        self.write(".pi/agent/models.json", {"providers": {"lab": provider}})
        self.write(".pi/agent/settings.json", {"defaultProvider": "lab", "defaultModel": "lab"})
        (extensions := self.home / ".pi/agent/extensions").mkdir(exist_ok=True)
        (extensions / "ask.js").write_text(PI_QUESTIONS)  # pi has no such tool of its own.

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command})

    def create(self, path: str, text: str) -> Call:
        return Call("write", {"path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})]

    def refuse_edits(self) -> None:
        self.flags = ("--tools", "read")

    def ask(self, question: Json) -> Call:
        return Call("ask", question)


class Copilot(Harness):
    name, commands = "copilot", ("copilot -p", "copilot --continue -p")
    tool_prefix = "agent-id-"
    flags = ("--allow-all-tools",)
    ready = "/ commands"

    def configure(self) -> None:
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1", "COPILOT_MODEL": "lab"}
        self.env["COPILOT_PROVIDER_API_KEY"] = "dummy"
        # It unpacks itself there once, and not into every scratch home.
        self.env["COPILOT_PKG_CACHE_HOME"] = f"{os.environ['LAB_HARNESSES']}/copilot/unpacked"
        self.write(".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def spawn(self, prompt: str) -> list[Call]:
        task = {"name": "lab", "description": "lab", "agent_type": "general-purpose"}
        return [Call("task", task | {"prompt": prompt, "mode": "sync"})]

    def create(self, path: str, text: str) -> Call:
        return Call("create", {"path": path, "file_text": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"path": path, "old_str": old, "new_str": new})]

    def ask(self, question: Json) -> Call:
        choices = [option["label"] for option in question["options"]]
        form = {"properties": {"lab": {"type": "string", "enum": choices}}}
        return Call("ask_user", {"message": question["question"], "requestedSchema": form})


class Qwen(Harness):
    name, commands = "qwen", ("qwen -p", "qwen --continue -p")
    tool_prefix, shell_name = "mcp__agent-id__", "run_shell_command"
    flags = ("--yolo",)
    ready = "Type your message"

    def configure(self) -> None:
        self.env |= {"OPENAI_BASE_URL": f"{self.model.url}/v1"}
        self.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "lab"}
        chores = ("enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill")
        self.write(
            ".qwen/settings.json",
            {
                "security": {"auth": {"selectedType": "openai"}},
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
                "memory": dict.fromkeys(chores, False),
            },
        )

    def spawn(self, prompt: str) -> list[Call]:
        task = {"description": "lab", "prompt": prompt, "subagent_type": "general-purpose"}
        return [Call("agent", task | {"run_in_background": False})]

    def create(self, path: str, text: str) -> Call:
        return Call("write_file", {"file_path": path, "content": text})

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        read = Call("read_file", {"file_path": path}, plumbing=True)
        return [read, Call("edit", {"file_path": path, "old_string": old, "new_string": new})]

    def refuse_edits(self) -> None:
        self.flags = ("--approval-mode", "default")

    def ask(self, question: Json) -> Call:
        return Call("ask_user_question", {"questions": [question]})


HARNESSES: dict[str, type[Harness]] = {
    kind.__name__.lower(): kind
    for kind in (Claude, Codex, Gemini, OpenCode, OpenCode2, Omp, Copilot, Qwen, Pi)
}
