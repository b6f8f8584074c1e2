"""Hovering, dragging, raw input, forms and waiting."""

import json
import re

import pytest

from tests.support.browser_world import OTHER_SITE, SITE

FORM = """<form action=/sent><input name=who aria-label=Name><textarea name=note aria-label=Note></textarea>
<input type=checkbox name=news checked aria-label=News><input type=radio name=pay value=card aria-label=Card>
<select name=size aria-label=Size><option value=s>Small<option value=l>Large<option disabled>Huge</select>
<select name=tag multiple aria-label=Tags><option>red<option>green<option>blue</select>
<input type=range name=level aria-label=Level><input type=date name=day aria-label=Day><button>Send</button></form>"""


async def refs_of(world):
    return dict(re.findall(r'"(\w+)".*\[ref=(\w+)\]', await world.ok("snapshot")))


async def test_hovering_shows_what_the_page_hides(world):
    await world.show(
        "<style>a { display: none } button:hover + a { display: block }</style><button>Menu</button><a>Item"
    )
    await world.ok("hover", ref=await world.ref("Menu"))
    assert "Item" in await world.ok("snapshot")
    await world.ok("hover", x=600, y=600)
    assert "Item" not in await world.ok("snapshot")


@pytest.mark.both_builds
async def test_native_drag_and_drop_works_by_refs_by_path_and_across_a_scroll(world):
    zone = "<p role=region aria-label={0} ondragover='return false' ondrop=\"drops.push('{0}')\" style='{1}'>{0}</p>"
    await world.show(
        "<script>drops = []</script><p role=note aria-label=Card draggable=true>Card</p>"
        + zone.format("Near", "height: 100px")
        + zone.format("Far", "margin-top: 3000px")
    )
    refs = await refs_of(world)
    boxes = re.findall(r'"\w+".*\[box=(\d+),(\d+),', await world.ok("snapshot", boxes=True))
    await world.ok("drag", path=[[int(x) + 5, int(y) + 5] for x, y in boxes[:2]])
    await world.ok("drag", ref=refs["Card"], to_ref=refs["Near"])
    await world.ok("drag", ref=refs["Card"], to_ref=refs["Far"])
    assert await world.ok("evaluate", expression="drops") == '["Near", "Near", "Far"]'


async def test_raw_buttons_and_keys_stay_down_between_calls(world):
    await world.show(
        "<script>seen = []; onmousedown = onmouseup = onmousemove = e =>"
        "e.x > 200 && e.x < 400 && seen.push([e.type, e.x, e.buttons, e.shiftKey])</script>"
    )
    await world.ok("pointer_move", x=1, y=1)
    await world.ok("evaluate", expression="seen = []")
    await world.ok("pointer_down", x=210, y=10)
    await world.ok("keyboard_down", key="shift")
    await world.ok("pointer_move", x=330, y=10)
    await world.ok("keyboard_up", key="Shift")
    await world.ok("pointer_up")
    seen = json.loads(await world.ok("evaluate", expression="seen"))
    assert ["mousemove", 330, 1, True] in seen
    assert [event for event in seen if event[0] != "mousemove"] == [
        ["mousedown", 210, 1, False],
        ["mouseup", 330, 0, False],
    ]


async def test_a_form_of_every_kind_of_field_is_filled_and_sent(world):
    await world.show(FORM)
    refs = await refs_of(world)
    assert (await world.ok("select", ref=refs["Tags"], values=["red", "BLUE "])).startswith("Selected 'red', 'blue'.")
    values = {"Note": "a\r\nb", "News": False, "Card": "true", "Size": "Large", "Level": 7, "Day": "2030-12-31"}
    fields = [{"ref": refs[name], "value": value} for name, value in (values | {"Name": "Zoë"}).items()]
    said = await world.ok("fill_form", fields=fields, submit=True)
    assert "/sent?who=Zo%C3%AB&note=a%0D%0Ab&pay=card&size=l&tag=red&tag=blue&level=7&day=2030-12-31" in said


async def test_an_option_is_selected_on_a_page_whose_library_has_replaced_array_from(world):
    as_prototype_js_does = "<script>Array.from = items => [].slice.call(items)</script>"
    await world.show(as_prototype_js_does + FORM)
    assert (await world.ok("select", ref=await world.ref("Size"), values=["Large"])).startswith("Selected 'Large'")


async def test_a_field_that_cannot_be_filled_is_named(world):
    await world.show(FORM)
    refs = await refs_of(world)
    name = {"ref": refs["Name"], "value": "Kept"}
    assert (await world.error("fill_form", fields=[name, {"ref": "e999", "value": ""}])).startswith("stale_ref")
    assert "Kept" not in await world.ok("snapshot")
    error = await world.error("fill_form", fields=[name, {"ref": refs["Size"], "value": "Tiny"}])
    assert error.startswith(f"unknown_option: stopped at field 2 of 2 ({refs['Size']})")
    assert error.endswith("'Small', 'Large', 'Huge'")
    assert "Kept" in await world.ok("snapshot")
    assert "such as 2030-12-31" in await world.error("fill_form", fields=[{"ref": refs["Day"], "value": "31.12.2030"}])
    assert "on its scale" in await world.error("type", ref=refs["Level"], text="101")
    assert "is disabled" in await world.error("select", ref=refs["Size"], values=["Huge"])
    assert "exactly one" in await world.error("select", ref=refs["Size"], values=["s", "l"])
    assert "no select element" in await world.error("select", ref=refs["Name"], values=["s"])


async def test_wait_for_follows_the_page_through_a_navigation_and_into_frames(world):
    frame = world.page("<script>setTimeout(() => document.write('All   DONE'), 200)</script>").replace(SITE, OTHER_SITE)
    second = world.page(f"<iframe src={frame}></iframe>")
    await world.show("<p>Working</p><p hidden>all done</p>")
    assert "'all done' is not on the page" in await world.error("wait_for", text="all done", timeout_ms=0)
    assert "'Working' is still on" in await world.error("wait_for", text_gone="Working", timeout_ms=0)
    await world.ok("evaluate", expression=f"void setTimeout(() => location = '{second}', 200)")
    assert second in await world.ok("wait_for", text="all done", text_gone="Working", timeout_ms=50_000)


async def test_wait_lets_the_time_pass(world):
    before = float(await world.ok("evaluate", expression="performance.now()"))
    await world.ok("wait", ms=200)
    assert float(await world.ok("evaluate", expression="performance.now()")) >= before + 200
