"""`data/get` and `data/add`: what a browser holds goes out and comes back."""

import asyncio
import json
from base64 import b64encode

import pytest
from aiohttp import web
from playwright.async_api import async_playwright

from multienv.api.wire.cdp import DEVTOOLS_PATH
from tests.support.browser_world import OTHER_SITE, SITE

OPEN = """const open = name => new Promise(done => {
    const opening = indexedDB.open(name, 3);
    opening.onupgradeneeded = () => {
        opening.result.createObjectStore("loose");
        opening.result.createObjectStore("notes", {keyPath: "id", autoIncrement: true}).createIndex("by", ["a", "b"]);
    };
    opening.onsuccess = () => done(opening.result);
});
const put = async (value, key) => {
    const transaction = (await open("app")).transaction(["loose", "notes"], "readwrite");
    transaction.objectStore(key ? "loose" : "notes").put(value, key);
    await new Promise(done => transaction.oncomplete = done);
};
const get = async key => {
    const request = (await open("app")).transaction("loose").objectStore("loose").get(key);
    return new Promise(done => request.onsuccess = () => done(request.result));
};"""
RICH = """const rich = {when: new Date(5), map: new Map([[1, new Set([2n])]]), bytes: new Uint8Array([1, 255])};
rich.no = NaN;
rich.self = rich;"""
READ_RICH = """const r = await get([new Date(1), "k"]);
return [+r.when, String([...r.map.get(1)]), [...r.bytes], isNaN(r.no), r.self === r];"""


async def run(world, body):
    return await world.ok("evaluate", expression=f"async () => {{ {OPEN} {body} }}")


@pytest.fixture
async def fresh(world):
    await world.browser.data("data/reset")
    return world


@pytest.mark.both_builds
async def test_a_state_comes_back_whole_with_no_request_until_the_tabs_open(fresh):
    world, browser = fresh, fresh.browser

    async def sign_in(_):
        cookies = [
            "sid=1; HttpOnly",
            "kept=2; Max-Age=999; Domain=site.test",
            "__Host-p=3; Secure; Path=/; Partitioned",
        ]
        return web.Response(text="", content_type="text/html", headers=[("Set-Cookie", each) for each in cookies])

    seen = "<script>window.seen = [sessionStorage.step, localStorage.theme, history.length]</script>"
    first, second = world.page(sign_in), world.page(seen)
    await browser.start_tabs(first)
    framed = world.page("<script>localStorage.framed = 'yes'</script>").replace(SITE, OTHER_SITE)
    await world.show(f"<iframe src={framed}></iframe>")
    await world.show(f"<a href={second} target=_blank>Open</a>")
    await world.ok("click", ref=await world.ref("Open"))
    await run(
        world,
        f"""localStorage.theme = "dark"; localStorage.setItem("key", "\\ud800"); sessionStorage.step = "2"; {RICH}
        await put(rich, [new Date(1), "k"]); await put({{a: 1, b: null}});
        await put(new File(["hi"], "a.txt"), "f");""",
    )
    world.requests.clear()
    state = await browser.state()
    assert next(iter(state.items())) == ("not_captured", [])
    assert [cookie["name"] for cookie in state["cookies"]] == ["kept", "__Host-p", "sid"]
    assert state["local_storage"] == {OTHER_SITE: {"framed": "yes"}, SITE: {"theme": "dark", "key": "\ud800"}}
    assert state["tabs"][1] == {"url": second, "active": True, "session_storage": {SITE: {"step": "2"}}}
    assert "Note" not in await world.ok("snapshot")

    await browser.load(state)
    assert [path for path in world.requests if path != "/favicon.ico"] == []
    assert [tab["url"] for tab in await browser.start_tabs(first)] == [tab["url"] for tab in state["tabs"]]
    assert not [path for path in world.requests if "multienv" in path]
    assert await browser.state() == state
    assert await world.ok("evaluate", expression="seen") == '["2", "dark", 2]'
    assert await run(world, READ_RICH) == '[5, "2", [1, 255], true, true]'
    assert await run(world, "const file = await get('f'); return file.name + await file.text()") == "a.txthi"
    await run(world, "sessionStorage.clear()")
    await world.ok("navigate", url=second)
    assert await world.ok("evaluate", expression="String(seen[0])") == "undefined"
    assert world.refusals == []


async def test_a_cdp_clients_origins_are_captured_and_its_storage_state_file_loads(fresh):
    world, browser = fresh, fresh.browser
    async with async_playwright() as playwright:
        client = await playwright.chromium.connect_over_cdp(
            f"{browser.url.replace('http', 'ws')}{DEVTOOLS_PATH}/devtools/browser",
            headers={"Authorization": f"Bearer {browser.token}"},
        )
        page = await client.contexts[0].new_page()
        await page.goto(world.page("<script>localStorage.by = 'client'; document.cookie = 'a=1'</script>"))
        await page.evaluate(f"async () => {{ {OPEN} {RICH} await put(rich, [new Date(1), 'k']) }}")
        saved = await page.context.storage_state(indexed_db=True)
        await page.close()
    assert (await browser.state())["local_storage"] == {SITE: {"by": "client"}}

    saved["cookies"].append({**saved["cookies"][0], "name": "old", "expires": 1})
    as_saved = json.dumps(saved, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    await browser.data("data/reset")
    added = await browser.data("data/add", parts=[{"kind": "file", "file": {"bytes": b64encode(as_saved).decode()}}])
    assert added == {"expired": ["cookie 'old' of site.test"]}
    await browser.start_tabs(world.page(""))
    assert await run(world, "return document.cookie + localStorage.by") == "a=1client"
    assert await run(world, READ_RICH) == '[5, "2", [1, 255], true, true]'


async def test_a_written_state_loads_while_the_proxy_is_down(fresh):
    world, browser = fresh, fresh.browser
    cookies = [
        {"name": "twin", "value": "secure", "url": SITE, "max_age": 60, "sameSite": "STRICT"},
        {"name": "twin", "value": "plain", "domain": ".site.test", "path": "/"},
        {"name": "", "value": "nameless", "domain": "site.test"},
        {"name": "odd name", "value": '"é, =\\"', "domain": "192.0.2.1", "path": "/a b/é"},
    ]
    old_form = {"key": 1, "valueEncoded": {"o": [{"k": "when", "v": {"d": "2020-01-01T00:00:00.000Z"}}], "id": 1}}
    database = {"name": "app", "version": 3, "stores": [{"name": "loose", "records": [old_form]}]}
    state = {"cookies": cookies, "local_storage": {SITE: {"k": "v"}}, "indexed_db": {SITE: [database]}}
    await world.proxy.configure(world.config.model_copy(update={"egress": []}))
    try:
        await browser.data("data/add", parts=[{"kind": "text", "text": json.dumps(state)}])
    finally:
        await world.proxy.configure(world.config)
    await browser.start_tabs(world.page(""))
    assert len((await browser.state())["cookies"]) == len(cookies)
    assert await run(world, "return localStorage.k + (await get(1)).when.getFullYear()") == "v2020"
    await browser.data("data/add", parts=[{"kind": "data", "data": {"local_storage": {SITE: {"more": "w"}}}}])
    assert await run(world, "return localStorage.k + localStorage.more") == "vw"


async def test_a_bad_part_adds_nothing(fresh):
    good = {"kind": "data", "data": {"cookies": [{"name": "a", "value": "1", "url": SITE}]}}
    for bad, cause in [
        ({"kind": "data", "data": {"cookie": []}}, "parts.1: cookie"),
        ({"kind": "text", "text": "{"}, "not JSON"),
        ({"kind": "file", "file": {"uri": f"{SITE}/state"}}, "no URI is fetched"),
        ({"kind": "data", "data": {"tabs": ["about:blank"] * 33}}, "exceed maxTabs"),
    ]:
        assert cause in (await fresh.browser.rpc("data/add", parts=[good, bad]))["error"]["message"]
    assert (await fresh.browser.state())["cookies"] == []
    assert (await fresh.browser.rpc("data/erase"))["error"]["code"] == -32601


async def test_what_cannot_be_captured_is_listed_and_a_hung_tab_holds_nothing_else_up(fresh):
    world, (loop, hanging) = fresh, fresh.endless_loop()
    url = world.page("")
    await world.browser.start_tabs(url)
    key = "await crypto.subtle.generateKey({name: 'AES-GCM', length: 128}, false, ['encrypt'])"
    await run(world, f"localStorage.k = 'v'; await put({key}, 'secret'); await put('plain', 'text')")
    call = asyncio.create_task(world.call("evaluate", expression=loop))
    await hanging.wait()
    state = await world.browser.state()
    assert not call.done()
    assert state["not_captured"] == [
        f"a tab's session storage of {SITE}: no answer in 2 s",
        f"IndexedDB 'app' of {SITE}: records that hold a CryptoKey in the store \"loose\"",
    ]
    assert (state["tabs"][0]["url"], state["local_storage"]) == (url, {SITE: {"k": "v"}})
    assert state["indexed_db"][SITE][0]["stores"][0]["records"] == [{"key": "text", "value": "plain"}]
    await world.browser.data("data/reset")
    assert (await call).is_error
