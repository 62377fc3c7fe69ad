"""The SDK's client in the place of an editor, which starts the server in the home folder."""

import json
from contextlib import asynccontextmanager

from mcp.client.extension import advertise
from mcp.types import ListRootsResult, Root

from tests.support import seeding

APPS = "io.modelcontextprotocol/ui"
APP_TYPE = "text/html;profile=mcp-app"


class Editor:
    def __init__(self, folders):
        self.client, self.folders, self.times_asked = None, folders, 0

    async def list_roots(self, _):
        self.times_asked += 1
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in self.folders])

    async def open_folders(self, *folders):
        self.folders = folders
        if self.client.protocol_version < "2026":  # The later revision has no such notice.
            await self.client.send_roots_list_changed()

    async def result(self, tool, chat=None, **arguments):
        meta = {"vscode.conversationId": chat} if chat else None
        return await self.client.call_tool(tool, arguments, meta=meta)

    async def call(self, tool, chat=None, **arguments):
        result = await self.result(tool, chat, **arguments)
        assert not result.is_error, result.content
        return result.structured_content or result.content[0].text

    async def read(self, name):
        (content,) = (await self.client.read_resource(f"agent-id://{name}")).contents
        return json.loads(content.text) if content.mime_type.endswith("json") else content.text


@asynccontextmanager
async def editor(home, era, *folders, name="Visual Studio Code", panel=False, **options):
    """An editor with these folders open. With none, it does not offer roots."""
    opened = Editor(folders)
    usual = {
        "cwd": home.path,
        "list_roots_callback": opened.list_roots if folders else None,
        "extensions": [advertise(APPS, {"mimeTypes": [APP_TYPE]})] if panel else None,
    }
    async with home.client(era, name=name, **usual | options) as opened.client:
        yield opened


def backdate(home, session_id, span):
    """Move an agent's last write into the past."""
    seeding.rewrite(home, session_id, lambda agent: {"updated_at": agent.updated_at - span})
