"""Pages that are too large, errors that are too long and floods of popups are refused, and the browser goes on."""

import os
import signal

import pytest

from multienv.api.wire.errors import FAULTS_META
from tests.support.browser import descendants
from tests.support.browser_world import OTHER_SITE, SITE, text_of

# The limits on size go by actionTimeoutSeconds. These pages pass those of 5 s, and cost Chromium no layout.
MANY_ELEMENTS = "<div hidden>" + "<i></i>" * 125_001
MUCH_TEXT = "<p style='content-visibility: hidden'>" + "word " * 3_000_001


@pytest.fixture
async def world(world):
    await world.browser.start_tabs()
    return world


async def refusal(world, tool, **arguments):
    result = await world.call(tool, **arguments)
    assert result.is_error, text_of(result)
    assert FAULTS_META not in (result.meta or {})
    return text_of(result)


@pytest.mark.parametrize(
    ("html", "site_of_frame", "size"),
    [
        (MANY_ELEMENTS, None, "125,000 elements"),
        ("<div><template shadowrootmode=open>" + MANY_ELEMENTS, None, "125,000 elements"),
        (MANY_ELEMENTS, SITE, "125,000 elements"),
        (MANY_ELEMENTS, OTHER_SITE, "125,000 elements"),
        (MUCH_TEXT, None, "15,000,000 characters of text"),
    ],
    ids=["elements", "shadow root", "own frame", "foreign frame", "text"],
)
async def test_a_snapshot_of_a_huge_page_is_refused_and_its_advice_works(world, html, site_of_frame, size):
    if site_of_frame:
        html = f"<iframe src={world.page(html).replace(SITE, site_of_frame)}></iframe>"
    await world.show(f"<h1>Huge</h1>{html}")
    await world.configure(limits={"actionTimeoutSeconds": 5})
    said = await refusal(world, "snapshot")
    assert said.startswith(f"page_too_large: the page has over {size}")
    assert all(words in said for words in ("actionTimeoutSeconds, which is 5", "screenshot", "evaluate"))
    assert await world.ok("evaluate", expression="document.querySelector('h1').textContent") == "Huge"


async def test_a_huge_page_whose_renderer_is_killed_is_a_fault_and_no_refusal(world):
    await world.show(MANY_ELEMENTS)
    await world.configure(limits={"actionTimeoutSeconds": 5})
    for pid, command in list(descendants(world.browser.process.pid)):
        if "--type=renderer" in command:
            os.kill(pid, signal.SIGKILL)  # as the kernel does when memory runs out
    result = await world.call("snapshot")
    await world.browser.data("data/reset")
    assert text_of(result).startswith("env_fault: a tab crashed")
    assert [fault["reason"] for fault in result.meta[FAULTS_META]] == ["TabCrashed"]


async def test_text_that_is_not_shown_does_not_count_towards_a_pages_size(world):
    await world.show(f"<h1>Small</h1><script type=application/json>{'0' * 15_000_001}</script>")
    await world.configure(limits={"actionTimeoutSeconds": 5})
    assert "Small" in await world.ok("snapshot")


@pytest.mark.parametrize("expression", ["throw new RangeError(huge)", "Promise.reject('RangeError: ' + huge)"])
async def test_a_huge_error_is_cut_before_it_leaves_the_page(world, expression):
    said = await refusal(world, "evaluate", expression=f"const huge = 'x'.repeat(2e8); {expression}")
    assert said == "script_failed: " + "RangeError: ".ljust(1000, "x")


@pytest.mark.parametrize(
    "flood",
    [
        "for (let i = 0; i < 500; i++) open()",
        "for (let i = 0; i < 500; i++) document.links[0].click()",
        "new Promise(() => { let left = 500; setInterval(() => left-- > 0 && open(), 10) })",
    ],
    ids=["loop", "links", "timer"],
)
async def test_a_page_that_floods_is_closed_with_its_popups_and_other_tabs_stay(world, flood):
    await world.configure(limits={"maxTabs": 3, "actionTimeoutSeconds": 60})
    await world.ok("navigate", url=world.page("<title>Kept</title>"))
    await world.ok("tabs", action="open", url=world.page("<a href=/ target=_blank>Go</a>").replace(SITE, OTHER_SITE))
    said = await refusal(world, "evaluate", expression=flood)
    assert said.startswith("too_many_tabs: a page kept opening tabs beyond limits.maxTabs, which is 3")
    assert (await world.ok("evaluate", expression="document.title")).startswith("Kept\nNote: The tab closed.")
    listed = await world.ok("tabs", action="open")
    assert [line.partition(":")[0] for line in listed.splitlines()] == ["0", "1 (active)"]


async def test_a_flood_between_calls_is_noted(world):
    await world.configure(limits={"maxTabs": 1})
    await world.browser.start_tabs(world.page("<script>for (let i = 0; i < 500; i++) open()</script>"))
    said = await world.ok("navigate", url=world.page("<h1>Next</h1>"))
    assert "Note: too_many_tabs: a page kept opening tabs" in said
    assert "Next" in await world.ok("snapshot")


async def test_popups_that_a_sandbox_blocks_are_no_flood(world):
    await world.show("<title>Kept</title><iframe sandbox='allow-scripts allow-same-origin' srcdoc=''></iframe>")
    await world.ok("evaluate", expression="void frames[0].eval('for (let i = 0; i < 100; i++) open()')")
    assert await world.ok("evaluate", expression="document.title") == "Kept"


async def test_one_popup_after_another_by_the_agents_own_actions_is_no_flood(world):
    await world.configure(limits={"maxTabs": 1})
    await world.show("<title>Kept</title><script>onkeydown = () => open()</script>")
    assert "beyond the limit of 1" in await world.ok("run", steps=[{"tool": "key", "keys": "a"}] * 10)
    assert (await world.ok("evaluate", expression="document.title")).startswith("Kept")
