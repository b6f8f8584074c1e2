"""A real gateway under a child that logs more than its callers read."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack, suppress

import aiohttp
import pytest
from aiohttp import web

from multienv.api import names
from tests.component.limits.raw_child import EVENTS, JSON, event, reply, run_raw_child
from tests.support.gateway import AGENT_TOKEN, WAIT_SECONDS, bearer, gateway_config, run_gateway

MIB = 2**20
POD_MEBIBYTES = 320


@pytest.fixture
def logged():
    """Gets an item whenever the child has logged all that a call asked for, or has lost the call."""
    return asyncio.Queue()


@pytest.fixture
async def gateway(tmp_path, logged):
    async def log(request):
        arguments = (await request.json())["params"]["arguments"]
        await (response := web.StreamResponse(headers={"Content-Type": EVENTS})).prepare(request)
        line = event(b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":[%d,"%s"]}}')
        try:
            with suppress(ConnectionError):
                for number in range(arguments["lines"]):
                    await response.write(line % (number, b"x" * arguments["size"]))
                await response.write(event(await reply(request, b'{"content":[]}')))
        finally:
            logged.put_nowait(None)
        return response

    async with run_raw_child(log) as route, run_gateway(tmp_path, POD_MEBIBYTES * MIB) as gateway:
        await gateway.push_until_ready(gateway_config(children=[route]))
        yield gateway
        assert gateway.mebibytes("VmHWM") < POD_MEBIBYTES
        assert "Traceback" not in gateway.log_path.read_text()


def small_socket(address):
    """One whose buffer does not grow to hold megabytes."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    return made


@pytest.fixture
async def call(gateway):
    """Starts a call that listens for logs. Returns its response, unread."""
    headers = bearer(AGENT_TOKEN) | {"Accept": f"{JSON}, {EVENTS}"}
    connector = aiohttp.TCPConnector(socket_factory=small_socket)
    async with (
        aiohttp.ClientSession(gateway.url, headers=headers, connector=connector) as http,
        AsyncExitStack() as stack,
    ):

        async def ask(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return await stack.enter_async_context(http.post(names.MCP_PATH, json=message))

        await ask("logging/setLevel", level="info")
        yield lambda lines, size: ask("tools/call", name="raw", arguments={"lines": lines, "size": size})


def numbers_before_the_answer(stream):
    *logs, answer = (json.loads(line[5:]) for line in stream.splitlines() if line.startswith(b"data:"))
    assert not answer["result"].get("isError")
    return [log["params"]["data"][0] for log in logs]


async def test_a_caller_that_does_not_read_loses_messages_and_still_gets_its_answer(call, logged):
    response = await call(100, MIB)
    async with asyncio.timeout(WAIT_SECONDS):
        await logged.get()
    assert len(numbers_before_the_answer(await response.read())) < 50


async def test_many_callers_that_do_not_read_do_not_fill_the_gateway(call, gateway):
    for _ in range(30):
        await call(2, 12 * MIB)
    assert (await gateway.call("raw", {"lines": 0})).json["content"] == []


async def test_a_caller_that_has_stalled_costs_no_other_its_small_messages(call, logged):
    await call(40, MIB)
    async with asyncio.timeout(WAIT_SECONDS):
        await logged.get()
    assert numbers_before_the_answer(await (await call(200, 100)).read()) == list(range(200))


async def test_what_has_been_read_leaves_room_again(call):
    for _ in range(4):
        assert numbers_before_the_answer(await (await call(3, 4 * MIB)).read()) == [0, 1, 2]
