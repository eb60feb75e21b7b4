"""Plays an editor with the official client. Arguments: the binary, and an MCP server's program."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent
from pydantic import BaseModel

MERMAID, MCP_SERVER = sys.argv[1:]
PROJECT = Path.cwd()
SERVERS = [schema.McpServerStdio(name="editor", command=MCP_SERVER, args=[], env=[])]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

# The models of each method's params, or of its result if the client calls it.
MODELS: dict[str, type[BaseModel]] = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_mode": schema.SetSessionModeResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}


class Editor:
    def __init__(self) -> None:
        self.updates: list[Any] = []
        self.questions: list[schema.ToolCallUpdate] = []
        self.is_away = False
        self.is_asked = asyncio.Event()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.updates.append(update)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        self.questions.append(tool_call)
        if self.is_away:
            self.is_asked.set()
            await asyncio.Future()
        once = next(it.option_id for it in options if it.kind == "allow_once")
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=once)
        )

    def of(self, kind: str) -> list[Any]:
        return [it for it in self.updates if it.session_update == kind]

    def text(self, kind: str) -> str:
        return "".join(it.content.text for it in self.of(kind) if it.content.type == "text")

    def results(self) -> list[Any]:
        return [it.content[0] for it in self.of("tool_call_update") if it.status == "completed"]


def saying(text: str) -> list[schema.TextContentBlock]:
    return [schema.TextContentBlock(text=text)]


def validate(events: list[StreamEvent]) -> None:
    """On the wire the client drops what it cannot read, so each message is read again, strictly."""
    asked: dict[int, str] = {}
    for event in events:
        message = event.message
        if event.direction == StreamDirection.OUTGOING:
            if "id" in message and "method" in message:
                asked[message["id"]] = message["method"]
        elif "method" in message:
            MODELS[message["method"]].model_validate(message["params"], extra="forbid")
        else:
            MODELS[asked[message["id"]]].model_validate(message["result"], extra="forbid")


@asynccontextmanager
async def connect(editor: Editor) -> AsyncIterator[Any]:
    events: list[StreamEvent] = []
    started = acp.spawn_agent_process(
        editor, MERMAID, "acp", env=os.environ, observers=[events.append]
    )
    async with started as (agent, process):
        assert (await agent.initialize(protocol_version=2)).protocol_version == 1
        yield agent
    assert process.returncode == 0 and events
    validate(events)


async def work() -> str:
    editor = Editor()
    async with connect(editor) as agent:
        session: str = (await agent.new_session(cwd=str(PROJECT), mcp_servers=SERVERS)).session_id
        buffer = schema.TextResourceContents(uri=(PROJECT / "b.txt").as_uri(), text="unsaved words")
        prompt = [
            *saying("What is it?"),
            schema.ImageContentBlock(data=PIXEL, mime_type="image/png"),
            schema.EmbeddedResourceContentBlock(resource=buffer),
            schema.ResourceContentBlock(name="a.txt", uri=(PROJECT / "a.txt").as_uri()),
        ]
        assert (await agent.prompt(session_id=session, prompt=prompt)).stop_reason == "end_turn"
        assert editor.text("agent_message_chunk") == "A red dot."
        assert editor.text("agent_thought_chunk") == "It is small."
        assert editor.of("usage_update")[-1].size == 200_000
        assert "undo" in [
            it.name for it in editor.of("available_commands_update")[0].available_commands
        ]

        await agent.set_session_mode(session_id=session, mode_id="ask")
        await agent.set_config_option(session_id=session, config_id="model", value="mock/m")
        assert (
            await agent.prompt(session_id=session, prompt=saying("Go."))
        ).stop_reason == "end_turn"
        diff, printed, echoed = editor.results()
        assert (diff.path, diff.old_text, diff.new_text) == (
            str(PROJECT / "a.txt"),
            "old\n",
            "new\n",
        )
        assert diff in (editor.questions[0].content or [])
        assert "early" in printed.content.text and 'echo {"text":"sea"}' in echoed.content.text

        editor.is_away = True
        turn = asyncio.create_task(agent.prompt(session_id=session, prompt=saying("More.")))
        await editor.is_asked.wait()
        await agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
    return session


async def come_back(session: str) -> None:
    editor = Editor()
    async with connect(editor) as agent:
        assert [it.session_id for it in (await agent.list_sessions(cwd=str(PROJECT))).sessions] == [
            session
        ]
        await agent.load_session(cwd=str(PROJECT), session_id=session, mcp_servers=SERVERS)
        assert editor.text("user_message_chunk") == "What is it? @b.txt @a.txtGo.More."
        assert [
            it.content.data for it in editor.of("user_message_chunk") if it.content.type == "image"
        ] == [PIXEL]
        assert editor.results()[0].new_text == "new\n"
        await agent.prompt(session_id=session, prompt=saying("Hello?"))
        assert editor.text("agent_message_chunk") == "A red dot.Done.Still here."
        await agent.close_session(session_id=session)


async def main() -> None:
    async with asyncio.timeout(60):
        await come_back(await work())


asyncio.run(main())
