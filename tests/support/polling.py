"""Waits on a condition that nothing announces."""

import asyncio
import inspect

from tests.support.gateway import WAIT_SECONDS


async def until(read, wanted=None):
    """The first answer of `read` that equals `wanted`, or that is true if none is given. `read` may be async."""
    found = None
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            while True:
                found = await answer if inspect.isawaitable(answer := read()) else answer
                if bool(found) if wanted is None else found == wanted:
                    return found
                await asyncio.sleep(0.03)
    except TimeoutError as error:
        raise AssertionError(f"{found!r} never became {'true' if wanted is None else repr(wanted)}") from error
