"""Runs the demo and takes the README's screenshots, or with --all every page in both themes."""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, Page, sync_playwright

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
THEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")
LISTS = ("backlog", "nodes", "certificates", "problems", "audit", "explain")


@contextmanager
def demo() -> Iterator[str]:
    """Yields the sign-in link."""
    command = [str(Path(sys.executable).with_name("joinwatch")), "demo", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            links = (re.match(r"Sign in: (\S+)", line) for line in process.stdout)
            if not (found := next(filter(None, links), None)):
                sys.exit("The demo did not start.")
            yield found[1]
        finally:
            process.terminate()


def signed_in(browser: Browser, link: str, theme: Literal["light", "dark"]) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme=theme)
    page.goto(link)
    page.wait_for_url("**/clusters/*")
    return page


def addresses(page: Page) -> dict[str, str]:
    """By file name, from a page that shows the overview."""
    overview = page.url
    backlog = page.request.get(overview.replace("/clusters/", "/api/v1/clusters/") + "/backlog")
    requests = {row["node"]: f"requests/{row['newest']['uid']}" for row in backlog.json()["items"]}
    paths = {name: name for name in LISTS} | {
        "request": requests["edge-1"],
        "request-verified": requests["compute-3"],
        "request-consistent": requests["cp-1"],
        "node-waiting": "nodes/worker-1",
        "node-rejoining": "nodes/compute-2",
        "search": "search?q=compute",
    }
    return {"overview": overview} | {name: f"{overview}/{path}" for name, path in paths.items()}


def for_readme(page: Page) -> None:
    where = addresses(page)
    for name, height in {"overview": 1140, "request": 1000}.items():
        page.set_viewport_size({"width": 1280, "height": height})
        page.goto(where[name])
        page.screenshot(path=IMAGES / f"{name}.png")


def every_page(page: Page, folder: Path, theme: str) -> None:
    for name, address in addresses(page).items():
        page.goto(address)
        page.screenshot(path=folder / f"{name}-{theme}.png", full_page=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="where every page goes")
    folder = parser.parse_args().all
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("Chromium is not on the PATH.")
    with demo() as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-lcd-text"]
        )
        if folder is None:
            for_readme(signed_in(browser, link, "light"))
        else:
            for theme in THEMES:
                every_page(signed_in(browser, link, theme), folder, theme)
        browser.close()


if __name__ == "__main__":
    main()
