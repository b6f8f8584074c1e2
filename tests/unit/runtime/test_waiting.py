"""What becomes of the other works, and of the caller, when one of several fails."""

import asyncio

import pytest

from multienv.runtime.waiting import each_to_its_end, together


async def fails():
    await asyncio.sleep(0)
    raise LookupError


async def test_the_first_failure_ends_the_others_and_leaves_the_caller_as_it_was():
    endless = asyncio.ensure_future(asyncio.Event().wait())
    with pytest.raises(LookupError):
        await together([endless, fails()])
    assert endless.cancelled()
    assert asyncio.current_task().cancelling() == 0


async def test_a_write_goes_on_to_its_end_when_another_has_failed():
    failing = asyncio.ensure_future(fails())
    write = asyncio.ensure_future(asyncio.wait([failing]))
    with pytest.raises(LookupError):
        await each_to_its_end([failing, write])
    assert write.result()[0] == {failing}
