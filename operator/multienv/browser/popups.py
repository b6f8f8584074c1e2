"""Holds the tabs that pages open to `maxTabs`, and stops a page that floods the browser with them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from playwright.async_api import Page

from multienv.browser.errors import ToolError
from multienv.browser.parts import Part
from multienv.browser.tab import Tab, briefly
from multienv.runtime.waiting import cut_short

if TYPE_CHECKING:
    from multienv.browser.tabs import Tabs

# A burst that goes further than this past the limit is a flood.
MAX_EXCESS = 8
# A pause this long ends a burst, and so does the agent's next action.
QUIET_SECONDS = 3
# A popup that has not come by then was blocked, or became a download.
ARRIVAL_SECONDS = 5
# For this long after a flood, a page that nobody has asked for is taken for one of its stragglers.
DRAIN_SECONDS = 30


def opener_of(page: Page) -> Page | None:
    """While that is open. Playwright's public way is a coroutine, and a new page must be judged as it appears."""
    opener = page._impl_obj._opener
    return next((other for other in page.context.pages if other._impl_obj is opener), None)


@dataclass
class _Burst:
    pages: set[Page] = field(default_factory=set)
    """The popups that were let in, and the openers of all."""
    asked_at: deque[float] = field(default_factory=deque)
    """For each that is on its way: a page may ask for a hundred before Playwright has the first."""
    arrived: bool = False
    """Until one has, a sandbox may be blocking them all."""
    turned_away: int = 0
    ends_at: float = 0


class Popups(Part):
    def __init__(self, tabs: "Tabs") -> None:
        super().__init__(tabs)
        self._burst = _Burst()
        self._draining_until = 0.0
        self._alarm: asyncio.Timeout | None = None  # ends the running call
        self._untold: ToolError | None = None
        self._closing: set[asyncio.Task[None]] = set()

    def on_tab(self, tab: Tab) -> None:
        tab.on_popup = partial(self._on_request, tab.page)

    def end_burst(self) -> None:
        self._burst = _Burst()

    def admits(self, page: Page) -> bool:
        """Whether a page that we did not open becomes a tab. If not, it is closed."""
        opener = opener_of(page)
        is_popup = self._is_tab(opener) or bool(self._present_burst().asked_at)
        if not (is_popup or self.tabs.borrowers) and time.monotonic() < self._draining_until:
            self._close(page)
            return False
        if not (has_room := len(self.tabs.in_order()) < self._limit):
            self.tabs.report.note(f"The page opened a tab beyond the limit of {self._limit}, which was closed.")
            self._close(page)
        if is_popup:  # else it is a CDP client's
            burst = self._extend_burst(opener)
            burst.arrived = True
            if burst.asked_at:
                burst.asked_at.popleft()
            if has_room:
                burst.pages.add(page)
            else:
                burst.turned_away += 1
            if self._is_flood(burst):
                self._stop(burst)
                return False
        return has_room

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Around a call. A flood before it is noted, and one during it ends it with `too_many_tabs`."""
        if earlier := self._take_untold():
            self.tabs.report.note(f"{earlier}.")
        outer = self._alarm  # of the run that this call is a step of
        try:
            async with asyncio.timeout(None) as self._alarm:
                yield
        except TimeoutError:
            if not self._untold:
                raise
        finally:
            self._alarm = outer
        if flood := self._take_untold():
            raise flood

    @property
    def _limit(self) -> int:
        return self.tabs.settings.limits.max_tabs

    def _is_tab(self, page: Page | None) -> bool:
        return any(tab.page is page for tab in self.tabs.in_order())

    def _take_untold(self) -> ToolError | None:
        untold, self._untold = self._untold, None
        return untold

    def _on_request(self, opener: Page) -> None:
        if self._is_tab(opener):  # else it is being closed
            burst = self._extend_burst(opener)
            burst.asked_at.append(time.monotonic())
            if self._is_flood(burst):
                self._stop(burst)

    def _present_burst(self) -> _Burst:
        if (now := time.monotonic()) > self._burst.ends_at:
            self.end_burst()
        asked_at = self._burst.asked_at
        while asked_at and asked_at[0] < now - ARRIVAL_SECONDS:
            asked_at.popleft()
        return self._burst

    def _extend_burst(self, opener: Page | None) -> _Burst:
        burst = self._present_burst()
        burst.ends_at = time.monotonic() + QUIET_SECONDS
        burst.pages = {page for page in (*burst.pages, opener) if page and not page.is_closed()}
        return burst

    def _is_flood(self, burst: _Burst) -> bool:
        room = max(self._limit - len(self.tabs.in_order()), 0)
        return burst.arrived and len(burst.asked_at) + burst.turned_away > room + MAX_EXCESS

    def _stop(self, burst: _Burst) -> None:
        """Only closing stops the opener: Chromium does not interrupt a script that spends its time opening windows."""
        self._untold = ToolError(
            "too_many_tabs",
            f"a page kept opening tabs beyond limits.maxTabs, which is {self._limit}, so its tab was closed with "
            "those that it had opened. Navigate to go on, and have a page open fewer at a time",
        )
        if self._alarm:
            cut_short(self._alarm)
        self._draining_until = time.monotonic() + DRAIN_SECONDS
        self.end_burst()
        for page in burst.pages:
            self.tabs.drop(page)
            self._close(page)

    def _close(self, page: Page) -> None:
        self._closing.add(task := asyncio.create_task(briefly(page.close())))
        task.add_done_callback(self._closing.discard)
