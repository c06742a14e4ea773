"""The page of the largest runs: its size, and how long a browser takes to show the timeline."""
import shutil
from functools import partial

from analyzer import TWO_RANKS, generate
from harness import Bench, medians

# It may reach nothing but the file.
CHROMIUM = ("chromium", "--headless", "--disable-gpu", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND",
            "--disable-background-networking", "--user-data-dir=profile", "--window-size=1280,720",
            "--screenshot=page.png")


def page(bench: Bench, ranks: int, steps: int) -> None:
    events = generate(bench, "large", "ring", ranks, steps)
    work = f"The page of {events / 1e6:.0f} M events of {ranks} ranks"
    bench.run(*TWO_RANKS, "scout", "large")
    bench.run("square", "-s", "-o", "page.html", "large")
    bench.remove("large")
    file = bench.directory / "page.html"
    bench.row(work, "with its timeline", file.stat().st_size / 1e6, "MB", 20)
    if not shutil.which("chromium"):
        bench.skip("Opening it", "chromium is not installed")
        return
    addresses = {"blank": "about:blank", "page": f"{file.as_uri()}#timeline"}
    seconds = medians({name: partial(bench.seconds, *CHROMIUM, address) for name, address in addresses.items()})
    bench.row("Opening it", f"{seconds['page']:.2f} s; an empty page {seconds['blank']:.2f} s",
              seconds["page"] - seconds["blank"], "s more", 3)


def run(bench: Bench) -> None:
    page(bench, 16384, 78)
    page(bench, 64, 78_000)
