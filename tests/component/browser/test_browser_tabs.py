"""Start tabs, popups, the tabs and history tools, and pages that hang."""

import pytest

from tests.support.browser_world import DEAD_SITE, OTHER_SITE, SITE


@pytest.mark.both_builds
async def test_start_tabs_replace_the_open_ones_and_say_why_one_failed(world):
    first = world.page("<h1>First</h1>")
    urls = [first, f"{SITE}/missing", "https://refused.test/", DEAD_SITE, "ftp://site.test/"]
    errors = [tab.get("error") for tab in await world.browser.start_tabs(*urls)]
    assert errors[:2] == [None, "HTTP 404"]
    assert [error.partition(":")[0] for error in errors[2:]] == ["egress_refused", "site_unavailable", "invalid_url"]
    snapshot = await world.call("snapshot")
    assert "First" in snapshot.content[0].text
    assert len(snapshot.content) == 1
    assert not (await world.call("screenshot")).is_error
    assert await world.browser.start_tabs() == [{"url": "about:blank"}]
    assert "URL: about:blank" in await world.ok("snapshot")


@pytest.mark.both_builds
async def test_a_new_tab_becomes_active_and_its_opener_takes_over_when_it_closes(world):
    popup = world.page("<button onclick=window.close()>Done</button>")
    await world.show(
        f"<a href={popup} target=_blank>Link</a><button onclick=\"window.open('{popup}')\">Script</button>"
    )
    for opener in ("Link", "Script"):
        said = await world.ok("click", ref=await world.ref(opener))
        assert f"A new tab opened. The active tab is now {popup}" in said
        assert await world.ok("evaluate", expression="[innerWidth, innerHeight]") == "[1280, 800]"
        said = await world.ok("click", ref=await world.ref("Done")) + await world.ok("screenshot")
        assert "The tab closed" in said
    assert '"Link"' in await world.ok("snapshot")


async def test_tabs_beyond_the_limit_are_closed(world):
    await world.browser.start_tabs(world.page(f"<a href={world.page('Popup')} target=_blank>Link</a>"))
    await world.configure(limits={"maxTabs": 1})
    assert "beyond the limit of 1" in await world.ok("click", ref=await world.ref("Link"))
    assert '"Link"' in await world.ok("snapshot")


@pytest.mark.both_builds
async def test_tabs_are_opened_listed_switched_and_closed(world):
    one, two = world.page("<title>One</title>"), world.page("<title>Two</title>")
    await world.browser.start_tabs(one)
    assert await world.ok("tabs", action="open", url=two) == f"0: 'One' {one}\n1 (active): 'Two' {two}"
    await world.configure(limits={"maxTabs": 2})
    assert (await world.error("tabs", action="open")).startswith("too_many_tabs: limits.maxTabs is 2")
    assert await world.ok("tabs", action="switch", tab=0) == f"0 (active): 'One' {one}\n1: 'Two' {two}"
    assert await world.ok("evaluate", expression="document.title") == "One"
    assert await world.ok("tabs", action="close") == f"0 (active): 'Two' {two}"
    assert (await world.ok("tabs", action="close", tab=0)).endswith(" about:blank")
    assert await world.ok("navigate", url=one) == f"URL: {one}"


async def test_a_ref_of_one_tab_is_stale_in_another(world):
    url = world.page("<button onclick=\"document.title = 'Hit'\">Go</button>")
    await world.browser.start_tabs(url)
    first = await world.ref("Go")
    await world.ok("tabs", action="open", url=url)
    assert await world.ref("Go") != first
    assert (await world.error("click", ref=first)).startswith("stale_ref")
    await world.ok("tabs", action="switch", tab=0)
    await world.ok("click", ref=first)
    assert await world.ok("evaluate", expression="document.title") == "Hit"


@pytest.mark.both_builds
async def test_history_goes_back_and_forward_and_reloads(world):
    one, two = world.page("<h1>One</h1>"), world.page("<h1>Two</h1><a href=#end>End</a>")
    await world.browser.start_tabs(one)
    await world.ok("navigate", url=two)
    await world.ok("click", ref=await world.ref("End"))
    assert (await world.error("history", direction="forward")).startswith("no_history")
    assert await world.ok("history", direction="back") == f"URL: {two}"
    assert await world.ok("history", direction="back") == f"URL: {one}"
    assert "One" in await world.ok("snapshot")
    assert await world.ok("history", direction="forward") == f"URL: {two}"
    world.pages[two.removeprefix(SITE)] = "<h1>Anew</h1>"
    await world.ok("history", direction="reload")
    assert "Anew" in await world.ok("snapshot")


async def test_no_call_hangs_with_its_page_and_navigate_recovers(world):
    await world.browser.start_tabs(world.page("<script>onclick = () => { for (;;); }</script>"))
    await world.configure(limits={"actionTimeoutSeconds": 1, "navigationTimeoutSeconds": 1})
    for tool, arguments in [
        ("click", {"x": 5, "y": 5, "modifiers": ["shift"]}),
        ("drag", {"path": [[1, 1], [9, 9]]}),
        ("snapshot", {}),
        ("wait_for", {"text": "Done"}),
    ]:
        assert (await world.error(tool, **arguments)).startswith("timeout")
    assert "(active)" in await world.ok("tabs", action="list")
    assert "[document] 200" in await world.ok("network")
    await world.configure()
    assert "was replaced" in await world.ok("navigate", url=world.page("<h1>Alive</h1>"))
    assert "Alive" in await world.ok("snapshot")


@pytest.mark.both_builds
async def test_a_frame_that_hangs_is_left_out_of_the_snapshot(world):
    loop, hanging = world.endless_loop()
    hung = world.page(f"<script>onmessage = {loop}</script>").replace(SITE, OTHER_SITE)
    sound = world.page("<input type=password value=hunter2><button>Inner</button>")
    await world.show(f"<h1>Outer</h1><iframe src={hung}></iframe><iframe src={sound}></iframe>")
    await world.ok("evaluate", expression="void setTimeout(() => frames[0].postMessage('', '*'), 100)")
    await hanging.wait()
    try:
        snapshot = await world.ok("snapshot")
    finally:
        await world.browser.data("data/reset")
    assert all(text in snapshot for text in ("Outer", "Inner", "A frame of the page does not answer"))
    assert "hunter2" not in snapshot


async def test_a_site_that_never_answers_leaves_the_tab_usable(world):
    never, _ = world.silence()
    await world.show(f"<a href={never}>Wait</a>")
    ref = await world.ref("Wait")
    await world.configure(limits={"navigationTimeoutSeconds": 1})
    assert (await world.error("navigate", url=never)).startswith("timeout: the page did not load")
    assert (await world.error("click", ref=ref)).startswith("timeout: the page did not load")
    assert '"Wait"' in await world.ok("snapshot")
