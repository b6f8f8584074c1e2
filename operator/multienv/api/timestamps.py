"""Moments in UTC, as a status or a receipt writes them."""

from datetime import datetime


def timestamp(now: datetime) -> str:
    return now.strftime("%Y-%m-%dT%H:%M:%SZ")


def precise_timestamp(now: datetime) -> str:
    """For what often takes less than a second, such as a transition."""
    return now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
