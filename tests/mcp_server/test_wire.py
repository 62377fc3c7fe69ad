"""Standard input and output: hostile lines, exits, and the warm start."""

import json
import os
import select
import signal
import sys

import psutil
import pytest

from mcp_server.transport.warm_up import opening
from tests.support.home import SERVER, copy_the_product, wait_for
from tests.support.wire import raw_server, tool_call

VERSIONS = ("2025-06-18", "2025-11-25", "2026-07-28")


def annotate_line(value, id_first=True):
    params = (
        b'"method":"tools/call","params":{"name":"annotate","arguments":{"extensions":{"x":%s}}}'
    )
    members = [b'"jsonrpc":"2.0","id":7', params % value]
    return b"{" + b",".join(members if id_first else members[::-1]) + b"}"


def peak_memory(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


@pytest.mark.parametrize("id_first", [True, False])
def test_hostile_lines_are_refused_by_id_and_the_next_request_is_served(home, id_first):
    hostile = {
        "too large": b'"' + b"x" * 50_000_000 + b'"',
        "nested more than 100": b"[" * 10_000 + b"]" * 10_000,
        "levels deep": b"[" * 300 + b"]" * 300,
        "NaN": b"NaN",
        "lone surrogate": b'"\\ud800"',
        "not UTF-8": b'"\xff"',
        "Parse error": b"{oops",
    }
    with raw_server(home) as server:
        server.open()
        name = server.call("register")["structuredContent"]["name"]
        before = peak_memory(server.process.pid) if sys.platform == "linux" else None
        for cause, value in hostile.items():
            reply = server.ask(annotate_line(value, id_first))
            assert reply["id"] == 7 and cause in json.dumps(reply)
            assert "error" in reply or reply["result"]["isError"]
        assert before is None or peak_memory(server.process.pid) - before < 25_000_000
        for malformed in ([], {"id": 1}, {"jsonrpc": "2.0", "id": [], "method": "ping"}):
            assert "error" in server.ask(malformed)
        server.send(b"  ")
        assert "extensions" not in server.call("lookup", identifier=name)["structuredContent"]


def test_requests_piped_before_the_end_of_input_are_all_answered_in_order(home):
    calls = [
        tool_call("register"),
        *(tool_call("annotate", n, summary=f"n{n}") for n in range(2, 9)),
    ]
    with raw_server(home) as server:
        for message in (*opening("2025-11-25")[:2], *calls):
            server.send(message)
        server.process.stdin.close()
        replies = [json.loads(line) for line in server.process.stdout]
        assert server.process.wait(30) == 0
    assert [reply["id"] for reply in replies] == ["initialize", *range(1, 9)]
    assert home.json("discover", "--all")[0]["summary"]["text"] == "n8"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.posix("signals")
def test_a_signal_ends_the_server_while_its_input_stays_open(home, number, capfd):
    with raw_server(home) as server:
        server.open()
        server.call("register")
        server.process.send_signal(number)
        assert server.process.wait(30) == 0 and server.process.stdout.read() == b""
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(sys.platform != "linux", reason="holds the pipe through /proc")
def test_an_orphaned_server_exits_although_another_process_holds_its_input(harness):
    claude = harness()
    claude.serve()
    claude.call("whoami")
    server = psutil.Process(claude.server_pid)
    ends = [
        f"/proc/{claude.process.pid}/fd/{name}"
        for name in os.listdir(f"/proc/{claude.process.pid}/fd")
    ]
    held = [os.open(end, os.O_RDWR) for end in ends if int(os.path.basename(end)) > 2]
    assert held
    claude.kill()
    wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
    for descriptor in held:
        os.close(descriptor)


@pytest.mark.skipif(sys.platform != "linux", reason="holds the pipe through /proc")
def test_a_server_stuck_writing_to_a_client_that_stopped_reading_exits_when_that_dies(
    home, harness
):
    home.run("config", "set", "x" * 8000)
    (claude := harness()).serve()
    claude.call("whoami")
    server = psutil.Process(claude.server_pid)
    ends = (f"/proc/{server.pid}/fd/{number}" for number in (3, 4))
    requests, replies = (os.open(end, os.O_RDWR) for end in ends)
    meta = opening("2026-07-28")[0]["params"]
    for number in range(20):
        call = tool_call("whoami", number + 2)
        os.write(requests, json.dumps(call | {"params": call["params"] | meta}).encode() + b"\n")
    wait_for(lambda: not select.select([], [replies], [], 0)[1])
    claude.kill()
    wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
    os.close(requests)
    os.close(replies)


def test_warm_replies_equal_cold_ones_and_come_before_the_sdk(home, stalled_sdk):
    for version in VERSIONS:
        with raw_server(home) as server:
            cold = server.open(version)
        assert all("result" in reply for reply in cold.values())
        with raw_server(home, stalled_sdk) as server:
            assert server.open(version) == cold


def test_warming_covers_every_version_and_the_sdk_never_answers_twice(home, stalled_sdk):
    with raw_server(home, command=(SERVER, "--warm")) as warming:
        assert warming.process.wait(120) == 0
    for version in VERSIONS:
        with raw_server(home, stalled_sdk) as server:
            assert "tools" in server.open(version)["tools/list"]["result"]
    with raw_server(home) as server:
        server.open()
        assert server.ask(tool_call("whoami", 5))["id"] == 5
        server.process.stdin.close()
        assert server.process.stdout.read() == b""


def test_changed_code_is_never_answered_from_the_cache(home):
    copy = home.path / "copy"
    options = {"command": (sys.executable, copy_the_product(copy))}
    for text in ("First words.", "Other words."):
        (copy / "prompts/instructions.md").write_text(text)
        with raw_server(home, **options) as server:
            assert server.open()["initialize"]["result"]["instructions"] == text


@pytest.mark.skipif(sys.platform != "linux", reason="the cache is elsewhere")
@pytest.mark.parametrize("damage", ["[]", "\x00\xff"])
def test_a_damaged_cache_means_a_plain_start(home, damage):
    with raw_server(home) as server:
        cold = server.open()
    (cache,) = (home.path / ".cache/agent-id").iterdir()
    cache.write_text(damage)
    with raw_server(home) as server:
        assert server.open() == cold


def test_requests_that_the_sdk_would_refuse_are_not_answered_from_the_cache(home):
    for version in ("2025-11-25", "2026-07-28"):
        with raw_server(home) as server:
            server.open(version)
    legacy, modern = opening("2025-11-25"), opening("2026-07-28")
    for messages in ([legacy[2]], [legacy[0], modern[1]], [modern[0], legacy[0]]):
        with raw_server(home) as server:
            assert "error" in [server.ask(message) for message in messages][-1]
