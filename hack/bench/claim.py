"""From asking for a world to its first tool result: a claim on a warm pool, against a cold start."""

import asyncio
import time

from bench.rows import OFFICE, SETTLE_SECONDS, Bench, Row, in_turns, office_spec
from multienv.api import names
from multienv.api.resource import ENV_POOL, MULTI_ENV, POD

ROUNDS = 11
_TOOL = "chromium_computer_snapshot"


async def measure(bench: Bench) -> list[Row]:
    template = {"spec": office_spec()}
    metadata = {"name": "warm", "namespace": bench.namespace}
    spec = {"replicas": 1, "maxReplicas": 1, "template": template}
    await bench.kube.create(
        ENV_POOL, {"apiVersion": names.API_VERSION, "kind": "EnvPool", "metadata": metadata, "spec": spec}
    )

    async def is_at_rest() -> bool:
        envs = [env async for env in bench.kube.list(MULTI_ENV, bench.namespace)]
        cold = [pod async for pod in bench.kube.list(POD, bench.namespace, f"{names.ENV_LABEL}=office")]
        free = [env for env in envs if names.CLAIM_LABEL not in env["metadata"].get("labels", {})]
        current = [env for env in free if env["status"]["observedGeneration"] == env["metadata"]["generation"]]
        return not cold and [env["status"]["phase"] for env in current] == ["Ready"]

    async def rest() -> None:
        async with asyncio.timeout(120):
            while not await is_at_rest():  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        await asyncio.sleep(SETTLE_SECONDS)

    async def ours() -> float:
        await rest()
        started = time.perf_counter()
        async with bench.cluster.claim("warm") as env:
            assert "Desk Lamp" in (await env.call(_TOOL)).text
            return time.perf_counter() - started

    async def baseline() -> float:
        await rest()
        started = time.perf_counter()
        env = await bench.cluster.deploy(OFFICE)
        assert "Desk Lamp" in (await env.call(_TOOL)).text
        seconds = time.perf_counter() - started
        await env.delete()
        return seconds

    samples = await in_turns(bench.rounds, ours, baseline)
    return [Row("warm claim to the first tool result", "a cold start to the same", samples, 0.05)]
