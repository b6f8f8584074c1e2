"""Which of a pool's envs show that the next would fare no better, and how long the pool then waits. No I/O."""

from datetime import datetime, timedelta

from multienv.api.env_pool import Backoff
from multienv.api.timestamps import precise_timestamp, timestamp
from multienv.controller.conditions import clipped
from multienv.controller.outcomes import Outcome
from multienv.plan.pool import Member

_FIRST_SECONDS = 5
_MAX_SECONDS = 300
# What befalls an env this soon is likely to befall each one.
_YOUNG = timedelta(minutes=1)
# Any other fault counts, since the gateway notices a silence before the kubelet calls it a crash.
_NOT_THE_TEMPLATES = ("PodLost", "Evicted")


def failed_to_start(member: Member) -> bool:
    """Whether a new env stalled, or broke just after its start."""
    if member.phase != "Degraded" or not (episode := member.status.episode):
        return member.phase == "Failed"
    if any(fault.reason in _NOT_THE_TEMPLATES for fault in episode.faults):
        return False
    started = datetime.fromisoformat(episode.started_at)
    return any(datetime.fromisoformat(fault.time) - started < _YOUNG for fault in episode.faults)


def tampering(member: Member, now: datetime) -> Outcome | None:
    """An admission policy or a controller that edits or closes one new env will do so to its replacement."""
    if member.was_released or not (member.was_edited or member.phase == "Closed"):
        return None
    if now - datetime.fromisoformat(member.item["metadata"]["creationTimestamp"]) >= _YOUNG:
        return None
    advice = "if an admission policy or a controller does that, have it spare the envs of pools"
    return Outcome("Stalled", "EnvEdited", f"{member.name} was edited or closed as soon as it was made: {advice}")


class Streak:
    """Counts one template's failures in a row. If the env that ends a backoff soon crashes, the count goes on."""

    def __init__(self) -> None:
        self._ended: tuple[Backoff, datetime] | None = None

    def end(self, backoff: Backoff, now: datetime) -> None:
        self._ended = backoff, now

    def extended(self, backoff: Backoff | None, cause: Outcome, now: datetime) -> Backoff:
        """The backoff after one more failure."""
        if not backoff and self._ended and now - self._ended[1] < _YOUNG:
            backoff = self._ended[0]
        earlier = backoff.failures if backoff else 0
        seconds = min(_FIRST_SECONDS * 2 ** min(earlier, 16), _MAX_SECONDS)
        return Backoff(
            failures=earlier + 1,
            reason=cause.reason,
            message=clipped(cause.message),
            failed_at=timestamp(now),
            retry_at=precise_timestamp(now + timedelta(seconds=seconds)),
        )
