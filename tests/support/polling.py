"""Waits on a condition that nothing announces."""

import asyncio
import inspect
import time

from tests.support.gateway import WAIT_SECONDS


async def until(read, wanted=None):
    """The first answer of `read`, which may be a coroutine function, that is `wanted`; without that, that is true."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        found = await answer if inspect.isawaitable(answer := read()) else answer
        if found if wanted is None else found == wanted:
            return found
        assert time.monotonic() < deadline, f"{found!r} never became {'true' if wanted is None else repr(wanted)}"
        await asyncio.sleep(0.03)
