"""Waiting for what a page does, so that no test depends on the machine's speed."""

import time

# A page's script comes last, so a quick click could reach a form that nothing handles yet. Playwright waits
# for what is hidden, and so, with this, for the whole page.
HIDDEN_UNTIL_LOADED = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("html { visibility: hidden }");
  document.adoptedStyleSheets = [sheet];
  document.addEventListener("DOMContentLoaded", () => { document.adoptedStyleSheets = []; });
}"""


def until(page, condition):
    """Playwright's own wait evaluates text, which the policy forbids."""
    deadline = time.monotonic() + 120
    while not page.evaluate(condition):
        assert time.monotonic() < deadline, condition
        page.wait_for_timeout(50)


def click_and_load(page, selector):
    """Clicks what opens a page or reloads this one, and waits until that has loaded."""
    with page.expect_navigation():
        page.click(selector)


def until_player_is_ready(page):
    until(page, "player.readyState >= HTMLMediaElement.HAVE_METADATA")


def hold_playback(page):
    """Sound still starts, but stays at that second, so that a slow test cannot miss it."""
    page.evaluate("player.playbackRate = player.defaultPlaybackRate = 0")
