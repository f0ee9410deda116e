#!/usr/bin/env python3
"""Draws what each algorithm does with the same burst, from the answers of `weir replay`.

    scripts/plot_algorithms.py build/release/weir > docs/algorithms.svg
"""
import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Each limit, and a remark. A lease that is never released stands for a job of that length.
LIMITS = {
    "token_bucket: 5/s": "a burst, then the rate",
    "leaky_bucket: 5/s, queue: 4": "delays some, to space them",
    "fixed_window: 5/s": "double around a boundary",
    "sliding_window: 5/s": "never over 5 in any second",
    "sliding_counter: 5/s": "an estimate of that",
    "warm_up: 5/s, over: 2s": "slow while cold",
    "concurrency: 2, lease: 500ms": "two jobs of 0.5 s at a time",
}
# Times are in milliseconds. The burst begins late in a second, which is a fixed window's worst case.
ARRIVALS = range(600, 3600, 80)
SECONDS = 5

WIDTH, ROW, TOP = 840, 48, 44
LEFT, RIGHT = 256, 706

# It brings its own background, so it stays legible where the page's theme is not the browser's.
STYLE = """<style>
svg { --paper: #fff; --ink: #1f2328; --faint: #656d76; --grid: #d8dee4; --passed: #0067b1 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9198a1; --grid: #30363d; --passed: #58a6ff }
}
rect { fill: var(--paper) } text { fill: var(--ink) } circle { fill: var(--passed) }
.rule { font-family: monospace } .note { fill: var(--faint) } .middle { text-anchor: middle }
.grid { stroke: var(--grid) } .arrival { stroke: var(--ink); stroke-width: 1.5 } .refusal { stroke: var(--faint) }
</style>"""


def replay(weir: str, limit: str) -> tuple[list[int], list[int]]:
    """When the requests that were allowed went ahead, and when the others were refused."""
    events = "".join(json.dumps({"at": at / 1000}) + "\n" for at in ARRIVALS)
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules.yaml")
        rules.write_text("policies: {burst: {limits: {only: {" + limit + "}}}}")
        output = subprocess.check_output([weir, "replay", rules, "-", "--decisions"], input=events, text=True)
    answers = list(zip(ARRIVALS, map(json.loads, output.splitlines()), strict=True))
    return ([at + answer.get("delay_ms", 0) for at, answer in answers if answer["allowed"]],
            [at for at, answer in answers if not answer["allowed"]])


def busiest_second(times: list[int]) -> int:
    return max(sum(start <= at < start + 1000 for at in times) for start in times)


def x_of(at: int) -> float:
    return LEFT + (RIGHT - LEFT) * at / (SECONDS * 1000)


def text(x: float, y: int, words: object, style: str = "") -> str:
    return f"<text x='{x:g}' y='{y}' class='{style}'>{words}</text>"


def ticks(xs: list[float], y: int, reach: int, style: str) -> str:
    return f"<path class='{style}' d='" + "".join(f"M{x:g},{y - reach}v{2 * reach}" for x in xs) + "'/>"


def dot(x: float, y: int) -> str:
    return f"<circle cx='{x:g}' cy='{y}' r='3.2'/>"


def totals(y: int, times: list[int]) -> Iterator[str]:
    yield text(RIGHT + 36, y + 4, len(times), "middle")
    yield text(RIGHT + 96, y + 4, busiest_second(times), "middle")


def picture(weir: str) -> Iterator[str]:
    bottom = TOP + ROW * (len(LIMITS) + 1)
    height = bottom + 32
    yield (f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' "
           f"viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='13'>")
    yield STYLE
    yield f"<rect width='{WIDTH}' height='{height}' rx='6'/>"

    yield from (dot(LEFT + 4, 24), text(LEFT + 14, 28, "goes ahead"))
    yield from (ticks([LEFT + 116], 24, 3, "refusal"), text(LEFT + 124, 28, "refused"))
    yield text(RIGHT + 36, 36, "in all", "note middle")
    yield from (text(RIGHT + 96, 20, "busiest", "note middle"), text(RIGHT + 96, 36, "second", "note middle"))
    for second in range(SECONDS + 1):
        yield f"<path class='grid' d='M{x_of(second * 1000):g},{TOP}V{bottom}'/>"
        yield text(x_of(second * 1000), bottom + 18, f"{second} s", "note middle")

    y = TOP + ROW // 2
    yield from (text(16, y + 4, "Requests"), ticks([x_of(at) for at in ARRIVALS], y, 6, "arrival"))
    yield from totals(y, list(ARRIVALS))
    for limit, remark in LIMITS.items():
        y += ROW
        passed, refused = replay(weir, limit)
        yield f"<path class='grid' d='M16,{y - ROW // 2}H{WIDTH - 16}'/>"
        yield from (text(16, y - 3, limit, "rule"), text(16, y + 14, remark, "note"))
        yield from (dot(x_of(at), y - 4) for at in passed)
        yield ticks([x_of(at) for at in refused], y + 9, 3, "refusal")
        yield from totals(y, passed)
    yield "</svg>"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weir", help="the binary")
    print(*picture(parser.parse_args().weir), sep="\n")
