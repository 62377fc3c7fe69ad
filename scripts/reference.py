"""Write the reference pages from the code. A test fails when they are stale."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from identity.cli import parser
from identity.model.tools import NEEDS_APPROVAL
from mcp_server import prompts, resources, tools
from scripts.samples import sample_calls, sample_record

ROOT = Path(__file__).parents[1]
RUST_COMMANDS = ("register", "lookup", "current", "annotate", "discover", "prune", "prime")
FOR_AGENTS = ("whoami", *RUST_COMMANDS, "who", "wait")
NOTICE = "Generated from the code by `make docs`."


def command_page() -> Iterator[str]:
    yield f"# Command reference\n\nEvery command, with examples and flags, as in `--help`. {NOTICE}"
    yield (
        "A failure is one line on standard error, with exit status 1 (2 for bad usage). "
        "Tables and colour appear only on a terminal. Scripts can ask for [JSON](#json-output)."
    )
    for name in parser.COMMANDS:
        yield from _command(parser.command_parser(name))
    yield (
        "## JSON output\n\nWith `--json`, `register`, `annotate`, `lookup` and `current` print an "
        "agent's record, and `discover`, `who` and `watch` an array of them:"
    )
    yield f"```json\n{json.dumps(sample_record(), indent=2)}\n```"
    yield (
        "`whoami` and `wait` print the [reply of the tool](mcp-reference.md) with that name, and "
        "a change through `config` prints that of `configure`. "
        "[The log](log.md#the-log) has a sample of its own."
    )


def _command(command: parser.Parser, level: str = "##") -> Iterator[str]:
    # Not format_help(), whose layout differs between versions of Python.
    yield f"{level} `{' '.join(word for word in command.prog.split() if word[0].isalpha())}`"
    yield command.lead
    yield "\n".join(("```sh", *command.examples, "```"))
    if rows := [(f"`{words}`", meaning) for words, meaning in _arguments(command)]:
        yield _table(("Argument", "Meaning"), rows)
    if command.epilog:
        yield command.epilog
    for child in actions_of(command).values():
        yield from _command(child, "###")


def actions_of(command: parser.Parser) -> dict[str, parser.Parser]:
    nested = (each for each in command._actions if isinstance(each, argparse._SubParsersAction))
    return next((each.choices for each in nested), {})


def _arguments(command: parser.Parser) -> Iterator[tuple[str, str]]:
    for action in command._actions:
        if action.dest != "help" and not isinstance(action, argparse._SubParsersAction):
            value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
            if not action.option_strings and action.nargs in ("?", "*"):
                value = f"[{value}{'...' if action.nargs == '*' else ''}]"
            meaning = (action.help or "") % vars(action)  # as argparse expands it
            yield " ".join([*action.option_strings[-1:], value]).strip(), meaning


def commands_for_agents() -> Iterator[str]:
    """The end of `prime`. It is a file so that the guide need not load every command."""
    yield (
        "## Commands\n\nThe same registry from a shell. Prefer the tools: they know a subagent "
        "from its parent, and work inside a sandbox. `--help` explains each flag."
    )
    lines = []
    for name in FOR_AGENTS:
        command = parser.command_parser(name)
        optional = {
            each.option_strings[-1]
            for each in command._actions
            if not each.required and each.option_strings
        }
        words = (
            f"[{each}]" if each.split()[0] in optional else each for each, _ in _arguments(command)
        )
        lines.append(f"- `agent-id {name} {' '.join(words)}`: {parser.COMMANDS[name]}")
    yield "\n".join((*lines, "- `agent-id config show`: print the standing instructions here"))


def tool_page() -> Iterator[str]:
    yield (
        "# MCP reference\n\nEvery tool that an agent can call, with a real call and its reply. "
        f"{NOTICE} [The server](server.md#replies) lists the fields that these samples leave out."
    )
    samples = sample_calls()
    for tool in (*tools.TOOLS.values(), tools.PANEL_TOOL):
        definition = tool.definition()
        effect = (
            "reads"
            if tool.read_only
            else "asks the user"
            if tool.name in NEEDS_APPROVAL
            else "writes"
        )
        yield f"## Tool `{definition.name}` ({effect})\n\n{definition.description}"
        if tool is tools.PANEL_TOOL:
            yield "Only for clients that can show [the panel](editors.md#the-panel)."
        for name, arguments, reply in samples:
            if name == definition.name:
                yield f"Called with `{json.dumps(arguments)}`, it replies:"
                yield f"```json\n{json.dumps(reply, indent=2)}\n```"
        schema = definition.input_schema
        rows = [
            (
                f"`{name}`" + (" (required)" if name in schema.get("required", ()) else ""),
                ", ".join(f"`{value}`" for value in each.get("enum", ())) or each["type"],
                each.get("description"),
            )
            for name, each in schema["properties"].items()
        ]
        yield _table(("Argument", "Type", "Meaning"), rows)
    listed = [(f"`{each.uri}`", each.description) for each in resources.definitions()]
    listed += [(f"`{each.uri_template}`", each.description) for each in resources.templates()]
    yield "## Resources\n\n" + _table(("URI", "Holds"), listed)
    offered = [
        (f"`{each.name}`", ", ".join(f"`{a.name}`" for a in each.arguments or ()), each.description)
        for each in prompts.definitions()
    ]
    yield "## Prompts\n\n" + _table(("Name", "Arguments", "Does"), offered)


def _table(header: tuple[str, ...], rows: list) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell or "" for cell in line) + " |" for line in lines)


def pages() -> dict[Path, str]:
    parts = {
        "docs/commands.md": command_page(),
        "docs/mcp-reference.md": tool_page(),
        "prompts/commands.md": commands_for_agents(),
    }
    return {ROOT / name: "\n\n".join(page) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
