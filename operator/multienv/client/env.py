"""A handle on one MultiEnv or BrowserComputer: its lifecycle, and the way to its gateway."""

import asyncio
import base64
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import Literal, Self

import aiohttp

from multienv.api import names
from multienv.api.base import Json
from multienv.api.env_snapshot import DeletionPolicy
from multienv.api.fields import is_object_name
from multienv.api.receipt import Receipt
from multienv.api.resource import BROWSER_COMPUTER, ENV_SNAPSHOT, POD, SECRET, Kind
from multienv.api.status import ComputerStatus
from multienv.client import progress, receipts, snapshots
from multienv.client.computer import ComputerVerbs
from multienv.client.errors import (
    ClaimLost,
    ClusterError,
    EnvNotFound,
    GatewayUnreachable,
    NotReady,
    UsageError,
    WaitTimeout,
    cluster_errors,
)
from multienv.client.forks import fork_of
from multienv.client.gateway import Access
from multienv.client.loading import Loading
from multienv.client.progress import Observed
from multienv.client.tunnel import Tunnel
from multienv.client.universe_files import Files, binary_data
from multienv.client.watching import changes
from multienv.runtime.kube import Kube

Via = Literal["auto", "tunnel", "service", "public"]
OnProgress = Callable[[ComputerStatus], object]

# Real sites can take five minutes to start, after their image has been pulled.
WAIT_TIMEOUT = 600.0
# A call that follows a claim at once goes by the env that came with the claim, which spares it two requests.
_JUST_CLAIMED_SECONDS = 0.1


class AsyncEnv(ComputerVerbs):
    """One env, from `AsyncCluster.deploy` or `attach`. It stays bound to that object, not to its name."""

    def __init__(
        self,
        kube: Callable[[], Kube],
        kind: Kind,
        found: Json,
        via: Via,
        handle: Callable[[Kind, Json], "AsyncEnv"],
        in_use: "set[AsyncEnv]",
        *,
        held: bool = False,
    ) -> None:
        self._handle = handle
        self._in_use = in_use
        """The cluster's handles that may have connections, for it to close. It keeps no other alive."""
        self._kube = kube
        self._kind = kind
        self._seen = Observed.model_validate(found)
        self._uid = self._seen.metadata.uid
        metadata = self._seen.metadata
        self._claim_uid = metadata.labels.get(names.CLAIM_LABEL) if held else None
        self.claim = metadata.annotations.get(names.CLAIM_ANNOTATION) if held else None
        """The EnvClaim through which it is held. The handle is then of no use once that has ended."""
        self._claimed_at = time.monotonic() if held else None
        self._known_access: Access | None = None
        self._reading_access = asyncio.Lock()
        self._tunnel = Tunnel(self._dial)
        self.name = self._seen.metadata.name
        self.namespace = self._seen.metadata.namespace
        self.kind = kind.name
        self.via: Via = via if via != "auto" else "service" if kube().in_cluster else "tunnel"

    def __repr__(self) -> str:
        return f"<{self.kind} {self.namespace}/{self.name}>"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.disconnect()

    async def disconnect(self) -> None:
        """Drop this handle's connections and its tunnel. The env runs on."""
        self._known_access = self._claimed_at = None
        self._in_use.discard(self)
        await super().disconnect()
        await self._tunnel.aclose()

    async def status(self) -> ComputerStatus:
        """The status as it stands. Only a BrowserComputer's has `network` and `sandbox`."""
        return (await self._read()).status

    async def wait_ready(
        self, *, timeout: float | None = WAIT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> ComputerStatus:
        """Wait until the current spec is Ready. Raises at once if the env is stalled, degraded or closed."""
        return await self._wait(progress.is_ready, "ready", timeout, on_progress)

    async def reset(
        self, *, timeout: float | None = WAIT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> ComputerStatus:
        """Begin a new episode in a clean world, on the same addresses."""
        progress.refuse_closed(await self._read())
        token = secrets.token_hex(8)
        await self._ask(resetToken=token)
        return await self._wait(lambda env: progress.is_reset(env, token), "reset", timeout, on_progress)

    async def load(
        self,
        files: Files | None = None,
        *,
        config_map: str | None = None,
        snapshot: str | None = None,
        timeout: float | None = WAIT_TIMEOUT,
        on_progress: OnProgress | None = None,
    ) -> ComputerStatus:
        """Begin a new episode with a universe, which later resets keep. If it is refused, the env keeps its old one.

        `files` are named `<child>.json`, or are folders of such, or are a mapping from child to path or JSON value.
        """
        if sum(each is not None for each in (files, config_map, snapshot)) != 1:
            raise UsageError("load takes one of files, config_map and snapshot")
        before, loading = await self._read(), Loading(self, timeout, on_progress)
        progress.refuse_closed(before)
        if files is not None:
            config_map = await loading.config_map_of(await asyncio.to_thread(binary_data, files))
        universe = {"configMapRef": {"name": config_map}} if snapshot is None else {"snapshotRef": {"name": snapshot}}
        return await loading.run(before.spec, universe)

    async def snapshot(
        self,
        name: str | None = None,
        *,
        children: Sequence[str] | None = None,
        deletion_policy: DeletionPolicy = "Delete",
        timeout: float | None = WAIT_TIMEOUT,
    ) -> snapshots.Snapshot:
        """Save the data of every child, or of `children`, as an EnvSnapshot. The episode goes on."""
        spec: Json = {"deletionPolicy": deletion_policy}
        if children is not None:
            spec["children"] = [children] if isinstance(children, str) else list(children)
        return await self._take_snapshot(name, spec, timeout)

    async def receipt(self) -> Receipt:
        """What this episode ran on, what befell it, its trajectory and every child's data. A broken world has one."""
        return await receipts.of_env(self)

    async def keep_receipt(
        self,
        name: str | None = None,
        *,
        deletion_policy: DeletionPolicy = "Delete",
        timeout: float | None = WAIT_TIMEOUT,
    ) -> snapshots.Snapshot:
        """Store the receipt as an EnvSnapshot, which outlives the env. The cluster's `receipt` reads it."""
        return await self._take_snapshot(name, {"receipt": True, "deletionPolicy": deletion_policy}, timeout)

    async def _take_snapshot(self, name: str | None, spec: Json, timeout: float | None) -> snapshots.Snapshot:
        progress.refuse_closed(await self._read())
        metadata = {"namespace": self.namespace} | ({"name": name} if name else {"generateName": f"{self.name}-"})
        env_ref = {"name": self.name, "kind": self.kind}
        return await snapshots.take(self._kube, metadata, {"envRef": env_ref, **spec}, timeout)

    async def fork(
        self, *forks: str, snapshot: str | None = None, timeout: float | None = WAIT_TIMEOUT, wait: bool = True
    ) -> "list[AsyncEnv]":
        """New envs of these names with this env's spec. They start from `snapshot`, or else from one taken now."""
        if not forks or len(set(forks)) < len(forks) or not all(map(is_object_name, forks)):
            raise UsageError("give each fork a name of its own, of lower-case ASCII letters, digits and '-'")
        original = await self._get()
        with cluster_errors():
            for name in forks:
                if await self._kube().get(self._kind, self.namespace, name):
                    raise UsageError(f"there is a {self.kind} named {name} already: pick another name, or delete it")
            if snapshot and not await self._kube().get(ENV_SNAPSHOT, self.namespace, snapshot):
                raise UsageError(f"there is no EnvSnapshot named {snapshot} in namespace {self.namespace}")
            snapshot = snapshot or (await self.snapshot(timeout=timeout)).name
            made = [await self._kube().create(self._kind, fork_of(original, name, snapshot)) for name in forks]
        handles = [self._handle(self._kind, each) for each in made]
        for handle in handles if wait else []:
            await handle.wait_ready(timeout=timeout)
        return handles

    async def close(
        self, *, timeout: float | None = WAIT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> ComputerStatus:
        """Free the env's pods, and keep its record."""
        await self._ask(state="Closed")
        await self.disconnect()
        return await self._wait(progress.is_closed, "closed", timeout, on_progress)

    async def open(
        self, *, timeout: float | None = WAIT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> ComputerStatus:
        """Start a closed env again, as a new episode, whether `close` or a time to live closed it."""
        await self._read()
        await self._reopen()
        return await self.wait_ready(timeout=timeout, on_progress=on_progress)

    async def delete(self) -> None:
        """Delete the env, if it is still there. Kubernetes then removes all that it owns."""
        if self._claim_uid:
            await self._read()
        with cluster_errors():
            await self._kube().delete(self._kind, self.namespace, self.name, self._uid)
        await self.disconnect()

    async def forward(self, port: int = 0) -> str:
        """Tunnel a loopback port to the gateway, whatever `via` says, and answer its URL. 0 picks a free port."""
        async with self._reading_access:
            self._in_use.add(self)
            return await self._tunnel.listen(port)

    def _note(self, found: Json | None) -> Observed:
        if (
            self._claim_uid
            and (found or {}).get("metadata", {}).get("labels", {}).get(names.CLAIM_LABEL) != self._claim_uid
        ):
            raise self._lost()
        if found is None or found["metadata"]["uid"] != self._uid:
            raise EnvNotFound(f"{self.kind} {self.name} has been deleted from namespace {self.namespace}")
        self._seen = Observed.model_validate(found)
        return self._seen

    def _lost(self) -> ClaimLost:
        return ClaimLost(f"the claim {self.claim} no longer holds {self.name}: it was released or has expired")

    async def _get(self) -> Json:
        with cluster_errors():
            self._note(found := await self._kube().get(self._kind, self.namespace, self.name))
        assert found
        return found

    async def _read(self) -> Observed:
        await self._get()
        return self._seen

    async def _reopen(self) -> None:
        if self._seen.spec.state == "Closed":
            await self._ask(state="Running")
        elif self._seen.has_expired:
            await self._ask(resetToken=secrets.token_hex(8))  # its spec still says Running, and any edit opens it

    async def _ask(self, **spec: object) -> None:
        while True:
            # With the UID, the API server refuses to patch a successor of the same name.
            metadata = {"uid": self._uid}
            if self._claim_uid:  # and with this, an env that has gone to another claim meanwhile
                metadata["resourceVersion"] = (await self._get())["metadata"]["resourceVersion"]
            try:
                with cluster_errors():
                    patch = {"metadata": metadata, "spec": spec}
                    self._note(await self._kube().patch(self._kind, self.namespace, self.name, patch))
                    return
            except ClusterError as error:
                await self._read()  # says so, if the env is gone
                if not (self._claim_uid and error.status == 409):
                    raise

    async def _wait(
        self, arrived: Callable[[Observed], bool], goal: str, timeout: float | None, on_progress: OnProgress | None
    ) -> ComputerStatus:
        self._known_access = None
        reported = None
        deadline = asyncio.timeout(timeout)
        try:
            async with deadline, aclosing(changes(self._kube, self._kind, self.namespace, self.name)) as versions:
                while True:
                    env = self._note(await anext(versions))
                    if on_progress and env.is_current and env.status != reported:
                        on_progress(reported := env.status)
                    if arrived(env):
                        return env.status
        except TimeoutError:
            if not deadline.expired():
                raise
        missing = progress.what_is_missing(self._seen)
        raise WaitTimeout(f"{self.name} is not {goal} after {timeout:g} s: {missing}", self._seen.status)

    async def _await_new_status(self, seconds: float) -> None:
        before = self._seen.status
        with suppress(WaitTimeout):
            await self._wait(lambda env: env.status != before, "looked at", seconds, None)

    async def _explain_silence(self) -> None:
        if self._claim_uid:
            with suppress(ClusterError):
                await self._read()

    async def _access(self, *, fresh: bool = False) -> Access:
        async with self._reading_access:
            self._in_use.add(self)
            if fresh or self._known_access is None:
                self._known_access = await self._read_access(reread=fresh or not self._is_just_claimed)
            return self._known_access

    @property
    def _is_just_claimed(self) -> bool:
        return self._claimed_at is not None and time.monotonic() - self._claimed_at < _JUST_CLAIMED_SECONDS

    async def _read_secret(self) -> Json | None:
        name = self._seen.status.access_secret_name
        with cluster_errors():
            return await self._kube().get(SECRET, self.namespace, name) if name else None

    async def _read_access(self, *, reread: bool) -> Access:
        if reread:
            env, secret = await asyncio.gather(self._read(), self._read_secret())
        else:
            env, secret = self._seen, await self._read_secret()
        progress.refuse_closed(env)
        status, secret = env.status, secret or await self._read_secret()
        if secret is None or status.gateway is None:
            raise NotReady(f"{self.name} has no gateway yet: {progress.what_is_missing(env)}", status)
        # The env may have been released after we read it.
        epoch = int(secret["metadata"].get("annotations", {}).get(names.ACCESS_EPOCH_ANNOTATION, 0))
        if self._claim_uid and epoch > env.spec.access_epoch:
            raise self._lost()
        if self.via == "public":
            if not (url := status.gateway.public_url):
                raise UsageError(f"{self.name} has no public address: set spec.gateway.publicUrl, or use the tunnel")
        elif self.via == "service":
            url = status.gateway.url
        else:
            url = await self._tunnel.listen()
        return Access(
            url=url.rstrip("/"),
            tokens={key: base64.b64decode(value).decode() for key, value in secret.get("data", {}).items()},
            children={child.name: child.type for child in status.children if child.type != "Gateway"},
            browser=status.browser,
            alone=self._kind == BROWSER_COMPUTER,
            use_proxy_settings=self.via == "public",
        )

    async def _dial(self) -> aiohttp.ClientWebSocketResponse:
        with cluster_errors():
            if pod := await self._gateway_pod():
                return await self._kube().port_forward(self.namespace, pod, names.GATEWAY_PORT)
        progress.refuse_closed(await self._read())
        raise GatewayUnreachable(f"{self.name} has no running gateway pod")

    async def _gateway_pod(self) -> str | None:
        """Looked up each time, because it can be replaced."""
        if self._is_just_claimed and (record := self._seen.status.child(names.GATEWAY)) and record.ready:
            return record.pod
        labels = f"{names.OWNER_LABEL}={self._uid},{names.CHILD_LABEL}={names.GATEWAY}"
        for pod in [pod async for pod in self._kube().list(POD, self.namespace, labels)]:
            if pod["status"].get("phase") == "Running" and "deletionTimestamp" not in pod["metadata"]:
                return str(pod["metadata"]["name"])
        return None
