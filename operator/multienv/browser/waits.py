"""Two waits that asyncio has no single call for."""

import asyncio
from contextlib import suppress
from typing import Any


async def cancel_and_wait(*tasks: "asyncio.Future[Any]") -> list[Any]:
    """Answers how each has ended: its result or its exception."""
    for task in tasks:
        task.cancel()
    return await asyncio.gather(*tasks, return_exceptions=True)


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
