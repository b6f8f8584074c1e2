"""How many envs a pool makes, and which it deletes."""

from collections.abc import Sequence
from dataclasses import dataclass

from multienv.api.env_pool import EnvPoolSpec
from multienv.plan.pool import Member


@dataclass(frozen=True)
class Resizing:
    missing: int
    """How many envs to make."""
    surplus: list[Member]
    """Of the present template, and more than are wanted."""
    outdated: list[Member]
    """Of an earlier template, and due to go."""


def wanted_free(spec: EnvPoolSpec, claimed: int, queued: int) -> int:
    return max(min(spec.replicas + queued, spec.ceiling - claimed), 0)


def resize(spec: EnvPoolSpec, template_hash: str, free: Sequence[Member], claimed: int, queued: int) -> Resizing:
    """An outdated env serves until a new one is ready in its place, so a bad template costs at most one."""
    wanted = wanted_free(spec, claimed, queued)
    best_first = sorted(free, key=lambda each: (not each.is_ready, each.item["metadata"]["creationTimestamp"]))
    current = [each for each in best_first if each.template_hash == template_hash]
    current, surplus = current[:wanted], current[wanted:]
    ready = sum(each.is_ready for each in current)

    earlier = [each for each in best_first if each.template_hash != template_hash]
    room = max(spec.ceiling - claimed - len(current) - len(surplus), 0)
    keep = min(sum(each.is_ready for each in earlier), wanted - ready, room)
    if keep == room > 0 and len(current) == ready < wanted:
        keep -= 1  # at the ceiling, one has to make way
    return Resizing(min(wanted - len(current), room - keep), surplus, earlier[keep:])
