"""One real browser among the scripted players, to time a result all the way to the screen."""

import shutil

from playwright.sync_api import sync_playwright

from exchangelab.live.study import Study
from tests.live.harness import Server

_PLAY = """async (rounds) => {
  const task = document.getElementById("task"), delays = [];
  for (let round = 0; round < rounds; round++) {
    await new Promise((go) => setTimeout(go, 600));
    const cell = task.querySelector("#tiles .cell");
    const shown = new Promise((go) => new MutationObserver(go).observe(cell, { childList: true }));
    const start = performance.now();
    task.querySelector(".option").click();
    await shown;
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
    delays.push(performance.now() - start);
  }
  return delays;
}"""


def click_to_paint_ms(server: Server, game: str, rounds: int = 20) -> list[float]:
    """Against bots and without pacing, so that each click is its round's last choice."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell")).new_page()
        page.goto(f"{server.url}/lab/try/{Study(server.folder).secrets['demo_key']}/{game}")
        page.wait_for_selector(".option")
        return page.evaluate(_PLAY, rounds)
