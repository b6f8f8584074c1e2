"""From a new resetToken to Ready for the whole office, against the peer's close and navigate, and a redeploy."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import mean

from bench.peer import peer_tools
from bench.pods import run_script, until_no_pods
from bench.rows import OFFICE, SETTLE_SECONDS, Bench, Row, in_turns, office_spec, timed
from multienv.api import names
from multienv.client import AsyncEnv

ROUNDS = 15
_MONDAY = OFFICE.with_name("office-monday.yaml")
_SHOP = "import runpy, sys; sys.argv[1:] = ['shop']; runpy.run_module('demo', run_name='__main__')"
_IN_A_ROW = 5


async def _use(env: AsyncEnv) -> None:
    """A browser that nobody has used has less to do at a reset."""
    await env.call("chromium_computer_navigate", {"url": "https://shop.test/cart"})
    await env.call("send_mail", {"to": "manager@mail.test", "subject": "Staplers", "body": "Ordered."})


async def _in_a_row(work: Callable[[], Awaitable[object]], times: int) -> float:
    """The first of several finds all at rest, so it is left out."""
    seconds = [await timed(work()) for _ in range(times)]
    return mean(seconds[1:] or seconds)


async def _against_a_redeploy(bench: Bench) -> Row:
    env = await bench.cluster.deploy(_MONDAY)

    async def remove() -> None:
        await env.delete()
        await until_no_pods(bench)

    async def make_again() -> None:
        nonlocal env
        await remove()
        env = await bench.cluster.deploy(_MONDAY)

    async def ours() -> float:
        await _use(env)
        await asyncio.sleep(SETTLE_SECONDS)
        return await timed(env.reset())

    async def baseline() -> float:
        await _use(env)
        await asyncio.sleep(SETTLE_SECONDS)
        return await timed(make_again())

    samples = await in_turns(max(bench.rounds // 3, 1), ours, baseline)
    await remove()
    return Row("reset of the office with a universe", "delete, then apply again", samples, 0.1)


async def measure(bench: Bench) -> list[Row]:
    rows = [await _against_a_redeploy(bench)]
    shop = (
        f"http://{await run_script(bench, 'shop', office_spec()['websiteEnvs'][0]['image'], _SHOP)}:{names.SITE_PORT}/"
    )
    async with peer_tools(bench) as peer:

        async def close_and_navigate() -> None:
            await peer("close")
            await peer("navigate", url=shop)

        async def ours(env: AsyncEnv, times: int) -> float:
            await _use(env)
            await asyncio.sleep(SETTLE_SECONDS)
            seconds = await _in_a_row(env.reset, times)
            await asyncio.sleep(SETTLE_SECONDS)  # the next spare is not launched at the peer's cost
            return seconds

        async def baseline(times: int) -> float:
            await peer("navigate", url=f"{shop}cart")
            await asyncio.sleep(SETTLE_SECONDS)
            return await _in_a_row(close_and_navigate, times)

        for work, params, times in (
            ("reset of the office", {}, 1),
            ("the same, back to back", {}, _IN_A_ROW),
            ("the same once, with no spare", {"spareBrowser": False}, 1),
        ):
            manifest = {"apiVersion": names.API_VERSION, "kind": "MultiEnv", "metadata": {"name": "office"}}
            env = await bench.cluster.deploy(manifest | {"spec": office_spec(**params)})
            samples = await in_turns(bench.rounds, partial(ours, env, times), partial(baseline, times))
            rows.append(Row(work, "the tuned peer's close and navigate", samples, 1))
    return rows
