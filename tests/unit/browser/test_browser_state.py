"""What a browser's universe entry may say."""

import pytest
from pydantic import ValidationError

from multienv.api.base import explain
from multienv.api.wire.browser_state import MAX_STORAGE_CHARACTERS, BrowserState

SHOP = "https://shop.test"
SECRET = "s3cret"


def jar(**fields):
    return {"cookies": [{"name": "sid", "value": SECRET, "domain": "shop.test", "path": "/", **fields}]}


def store(**fields):
    return {"indexed_db": {SHOP: [{"name": "db", "stores": [{"name": "notes", **fields}]}]}}


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"cookie": []}, "cookie: Extra inputs"),
        ({"version": 2}, "version"),
        ({"origins": [{"origin": SHOP, "localStorage": [{"key": "k", "value": SECRET}]}]}, "item 0 must have a name"),
        (jar(url=SHOP), "either url, or domain"),
        (jar(domain=SHOP), "no scheme or port"),
        (jar(path="cart"), "must begin with /"),
        (jar(value=f"{SECRET}; Path=/"), "semicolon"),
        (jar(value=f"{SECRET}\n"), "control character"),
        (jar(name=f"sid={SECRET}"), "equals sign"),
        (jar(value=SECRET * 700), "4096 bytes"),
        (jar(sameSite="none"), "needs secure"),
        (jar(sameSite="loose"), "sameSite"),
        (jar(partitionKey=SHOP), "needs secure"),
        (jar(name="__Secure-id"), "needs secure"),
        (jar(name="__host-id", secure=True, domain=".shop.test"), "no leading dot"),
        (jar(name="__Http-id", secure=True), "httpOnly"),
        (jar(expires=1_900_000_000_000), "not milliseconds"),
        (jar(expires=1), "has expired"),
        (jar(max_age=0), "max_age"),
        (jar(htppOnly=True), "htppOnly"),
        ({"cookies": jar()["cookies"] + jar(value="other")["cookies"]}, "given twice"),
        ({"cookies": [jar(name=f"c{n}")["cookies"][0] for n in range(181)]}, "180 cookies"),
        ({"local_storage": {"shop.test": {}}}, "whole http or https URL"),
        ({"local_storage": {SHOP: {"n": 1}}}, "valid string"),
        ({"local_storage": {SHOP: {}, f"{SHOP}:443/": {}}}, "same origin"),
        ({"local_storage": {SHOP: {"k": "x" * MAX_STORAGE_CHARACTERS}}}, "Chromium stores"),
        ({"tabs": ["file:///notes.txt"]}, "whole http or https URL"),
        ({"tabs": [{"url": SHOP, "active": True}] * 2}, "only one"),
        (store(records=[{"value": 1}]), "no valid key"),
        (store(keyPath="id", records=[{"value": {"id": 1}}] * 2), "same key"),
        (store(keyPath="a b"), "identifiers"),
        (store(records=[{"key": 1, "valueEncoded": {"what": SECRET}}]), "as Playwright writes it"),
    ],
)
def test_what_chromium_would_drop_is_refused_by_cause_and_without_the_value(state, cause):
    with pytest.raises(ValidationError) as refused:
        BrowserState.model_validate(state)
    assert cause in explain(refused.value)
    assert SECRET not in str(refused.value)


def test_a_cookie_exporters_spelling_reads_like_playwrights():
    exported = jar(sameSite="no_restriction", secure=True, hostOnly=False, expirationDate=4e9, storeId="0", id=1)
    (cookie,) = BrowserState.model_validate(exported).cookies
    assert (cookie.same_site, cookie.domain, cookie.expires) == ("None", ".shop.test", 4e9)


def test_a_cookies_url_gives_its_domain_path_and_secure():
    (cookie,) = BrowserState.model_validate({"cookies": [{"name": "a", "value": "", "url": f"{SHOP}/x/y"}]}).cookies
    assert (cookie.domain, cookie.path, cookie.secure) == ("shop.test", "/x", True)


@pytest.mark.parametrize(
    "state",
    [
        {"local_storage": {"HTTPS://Shop.test:443/": {"k": "\ud800"}}},
        {"local_storage": [{"origin": SHOP, "items": {"k": "\ud800"}}]},
        {**jar(expires=1), "origins": [{"origin": SHOP, "localStorage": [{"name": "k", "value": "\ud800"}]}]},
    ],
)
def test_every_spelling_of_local_storage_means_the_same(state):
    (stored,) = BrowserState.model_validate(state).storage()
    assert (stored.origin, stored.local_storage) == (SHOP, {"k": "\ud800"})
