#!/usr/bin/env python3
"""Video transcoding: twelve processes share 10 starts a second and 8 encoders, through the library's guard.

The worker is transcoding.cpp, and its rules are transcoding.yaml.
"""
import subprocess
from dataclasses import dataclass
from itertools import accumulate

from stage import BUILD, EXAMPLES, Stage, most_within

WORKERS = 12


@dataclass
class Outcome:
    starts: list[float]  # on time.monotonic()'s clock, in order
    most_at_once: int


def transcode(videos_each: int, milliseconds: int) -> Outcome:
    with Stage() as stage:
        stage.redis()
        command = [BUILD / "examples/example_transcoding", EXAMPLES / "transcoding.yaml", videos_each, milliseconds]
        workers = [stage.start(*command, output=subprocess.PIPE) for _ in range(WORKERS)]
        lines = [line.split() for worker in workers for line in stage.output_of(worker).splitlines()]
    events = sorted((int(words[0]) / 1e6, 1 if words[-1] == "begins" else -1) for words in lines)
    return Outcome([at for at, step in events if step > 0], max(accumulate(step for _, step in events)))


def show(title: str, outcome: Outcome) -> None:
    starts = outcome.starts
    print(title)
    print("  started at:", *(f"{at - starts[0]:.1f}" for at in starts))
    print(f"  at most {most_within(starts, 1)} starts in any second, and {outcome.most_at_once} at once")


if __name__ == "__main__":
    show("Clips of 20 ms are held back by `starts`", transcode(videos_each=3, milliseconds=20))
    show("Films of 2 s are held back by `encoders`", transcode(videos_each=2, milliseconds=2000))
