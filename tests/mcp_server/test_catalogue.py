"""What every model request pays for. `UPDATE_SNAPSHOTS=1` rewrites the snapshots."""

import json
import os
from pathlib import Path

import pytest

from identity.sources.texts import document
from mcp_server.tools import PANEL_TOOL, TOOLS

SNAPSHOTS = Path(__file__).parent / "snapshots"
DEFINITIONS = {
    name: tool.definition().model_dump(by_alias=True, exclude_none=True)
    for name, tool in TOOLS.items()
} | {
    "show_agents": PANEL_TOOL.definition(with_panel=True).model_dump(
        by_alias=True, exclude_none=True
    )
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_definition_matches_its_snapshot(name):
    path, text = SNAPSHOTS / f"{name}.json", json.dumps(DEFINITIONS[name], indent=2, sort_keys=True)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text + "\n")
    assert path.read_text() == text + "\n"


def test_no_tool_has_lost_its_place():
    assert {path.stem for path in SNAPSHOTS.glob("*.json")} == DEFINITIONS.keys()


@pytest.mark.parametrize("name", DEFINITIONS)
def test_schemas_are_plain_and_annotations_honest(name):
    schema, hints = DEFINITIONS[name]["inputSchema"], DEFINITIONS[name]["annotations"]
    assert "session_id" in schema["properties"] and "session_id" not in schema.get("required", [])
    for argument in schema["properties"].values():
        assert isinstance(argument["type"], str)
        assert argument.keys() <= {"type", "description", "enum", "items"}
    assert hints["readOnlyHint"] is (name not in ("register", "annotate", "configure"))
    assert hints["destructiveHint"] is (name == "configure")


def test_the_catalogue_without_the_panel_fits_its_budget():
    read = [
        {key: DEFINITIONS[name][key] for key in ("name", "description", "inputSchema")}
        for name in TOOLS
    ]
    whole = {"tools": read, "instructions": document("instructions")}
    assert len(json.dumps(whole, separators=(",", ":")).encode()) < 5800


def test_the_first_250_characters_of_the_instructions_stand_alone():
    whole_sentences = document("instructions")[:250].rpartition(". ")[0]
    assert all(
        tool in whole_sentences for tool in ("whoami", "register", "annotate", "discover", "prime")
    )
