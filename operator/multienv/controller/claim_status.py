"""An EnvClaim's status, from the clock, its place in the queue and its env. No I/O."""

from datetime import datetime, timedelta

from multienv.api.env_claim import ENV_LOST, EXPIRED, ClaimPhase, EnvClaim, EnvClaimStatus
from multienv.api.timestamps import precise_timestamp
from multienv.controller.conditions import settle_conditions
from multienv.controller.outcomes import Outcome
from multienv.plan.pool import Member


class ClaimState:
    """One reconcile's copy of a claim's status. It has taken any renewal by the time that it is made."""

    def __init__(self, claim: EnvClaim, now: datetime) -> None:
        self.claim = claim
        self.written: EnvClaimStatus = claim.status
        self.status = status = claim.status.model_copy(deep=True)
        self._now = now
        if status.ticket is None:
            status.ticket, status.queued_at = int(claim.metadata.resource_version or 0), precise_timestamp(now)
        if status.observed_generation != claim.metadata.generation and not self.has_expired:
            status.expires_at = precise_timestamp(now + timedelta(seconds=claim.spec.ttl_seconds))

    @property
    def place(self) -> tuple[str, int]:
        return self.claim.metadata.creation_timestamp or "", self.status.ticket or 0

    @property
    def has_expired(self) -> bool:
        return self.status.phase == "Expired"

    @property
    def seconds_left(self) -> float:
        assert self.status.expires_at
        return (datetime.fromisoformat(self.status.expires_at) - self._now).total_seconds()

    @property
    def seconds_until_deletion(self) -> float:
        return self.seconds_left + self.claim.spec.ttl_seconds_after_expiry

    def expire(self) -> None:
        message = f"it was not renewed within ttlSeconds ({self.claim.spec.ttl_seconds}): make a new claim"
        self._end("Expired", Outcome("Stalled", EXPIRED, message))

    def lose(self) -> None:
        self._end("Failed", Outcome("Stalled", ENV_LOST, f"{self.status.env_name} is gone: make a new claim"))

    def wait(self, position: int, reason: str, cause: str) -> None:
        """Were each claim's place written at each step, a long queue would cost the square of its length."""
        told = self.status.queue_position
        if told is None or position > told or position <= told // 2:
            told = self.status.queue_position = position
        place = "next in line" if told == 1 else f"at most {told - 1} ahead in line"
        self._settle("Pending", Outcome("Waiting", reason, f"{cause}; {place}"))

    def hold(self, member: Member) -> None:
        status, env = self.status, member.status
        status.env_name, status.env_uid, status.queue_position = member.name, member.uid, None
        status.bound_at = status.bound_at or precise_timestamp(self._now)
        status.gateway, status.access_secret_name = env.gateway, env.access_secret_name
        ready = env.condition("Ready")
        if member.phase is None:
            loading = self.claim.spec.universe and self.written.phase in (None, "Pending", "Loading")
            outcome = Outcome("Waiting", "Progressing", f"{member.name} has yet to take up its new spec")
            self._settle("Loading" if loading else "Provisioning", outcome)
        elif ready is None:
            self._settle("Failed", Outcome("Stalled", "EnvClosed", f"{member.name} is closed: open it, or release it"))
        else:
            assert env.phase
            message = f"{member.name}: {ready.message}"
            if ready.status == "True":
                self._settle(env.phase, Outcome("Ready", ready.reason, message))
            else:
                self._settle(env.phase, Outcome("Stalled" if member.is_broken else "Waiting", ready.reason, message))

    def _end(self, phase: ClaimPhase, outcome: Outcome) -> None:
        self.status.gateway = self.status.access_secret_name = self.status.queue_position = None
        self._settle(phase, outcome)

    def _settle(self, phase: ClaimPhase, outcome: Outcome) -> None:
        settle_conditions(self.status, outcome, self.claim.metadata.generation, self._now)
        self.status.phase = phase
