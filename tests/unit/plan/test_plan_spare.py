"""When a browser keeps a second Chromium."""

import pytest

from tests.support.plans import plan, with_browser

SMALL = {"limits": {"memory": "1Gi"}}


@pytest.mark.parametrize(
    ("child_env", "settings", "spare"),
    [
        ({}, {}, True),
        ({"envParams": {"spareBrowser": False}}, {}, False),
        ({"resources": SMALL}, {}, False),
        ({}, {"browserResources": SMALL}, False),
        ({}, {"browserResources": {}}, True),
        ({"resources": SMALL, "envParams": {"spareBrowser": True}}, {}, True),
        ({"envParams": {"siteRouting": False, "remote": {"secretRef": {"name": "hosted", "key": "url"}}}}, {}, False),
    ],
)
def test_it_has_a_spare_if_asked_to_or_else_if_it_is_local_and_has_room(child_env, settings, spare):
    ((_, browsing),) = plan(settings, **with_browser(**child_env)).browsers
    assert browsing.spare is spare


def test_a_spare_takes_no_new_pod():
    assert plan(**with_browser(envParams={"spareBrowser": False})).revisions == plan(**with_browser()).revisions
