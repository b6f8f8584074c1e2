"""Waits that may run out, or be cut short."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress


async def wait_up_to(seconds: float, event: Awaitable[object]) -> None:
    """Unlike `asyncio.wait_for` before Python 3.12, this never swallows a cancellation."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event


async def cancel_all(tasks: list[asyncio.Task[object]]) -> None:
    """Returns once they have ended."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)


def cut_short(scope: asyncio.Timeout) -> None:
    """Have whatever runs under it end with TimeoutError."""
    if not scope.expired():
        scope.reschedule(0)
