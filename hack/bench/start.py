"""From apply to Ready, against four bare pods and their Services."""

import asyncio
from contextlib import suppress

from bench.pods import bare_pod, until_no_pods
from bench.rows import OFFICE, Bench, Row, in_turns, timed
from devcluster.images import BASE
from multienv.api.resource import POD, SERVICE

ROUNDS = 7
_PORT = 8000
_NAMES = [f"bare-{number}" for number in range(4)]


async def _bare(bench: Bench, name: str) -> None:
    """Returns once the pod answers through its Service."""
    pod = bare_pod(bench, name, BASE, ["python3", "-m", "http.server", str(_PORT)], _PORT)
    spec = {"selector": {"app": name}, "ports": [{"port": _PORT}]}
    await bench.kube.apply(POD, pod)
    service = await bench.kube.apply(SERVICE, pod | {"kind": "Service", "spec": spec})
    while True:
        with suppress(OSError):
            async with asyncio.timeout(0.05):
                _, writer = await asyncio.open_connection(service["spec"]["clusterIP"], _PORT)
            writer.close()
            return
        await asyncio.sleep(0.02)


async def measure(bench: Bench) -> list[Row]:
    async def ours() -> float:
        seconds = await timed(bench.cluster.deploy(OFFICE))
        await (await bench.cluster.attach("office")).delete()
        await until_no_pods(bench)
        return seconds

    async def baseline() -> float:
        async with asyncio.timeout(120):
            seconds = await timed(asyncio.gather(*(_bare(bench, name) for name in _NAMES)))
        for name in _NAMES:
            await bench.kube.delete(POD, bench.namespace, name)
            await bench.kube.delete(SERVICE, bench.namespace, name)
        await until_no_pods(bench)
        return seconds

    samples = await in_turns(bench.rounds, ours, baseline)
    return [Row("apply to Ready, the office", "four bare pods with 1 s probes", samples, 1.3)]
