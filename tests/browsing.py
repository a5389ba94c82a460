"""Driving the page."""

from playwright.sync_api import expect

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def press(page, *keys):
    for key in keys:
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false", timeout=30_000)
        page.keyboard.press(key)
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false", timeout=30_000)


def download(page, key, path):
    with page.expect_download(timeout=240_000) as started:
        press(page, key)
    started.value.save_as(path)
    return path
