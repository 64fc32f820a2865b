#!/usr/bin/env python3
"""Runs dart_bench on one node, across two and crowded, and prints each ratio beside its target."""

import os
from collections.abc import Iterator, Sequence
from statistics import median

from support.results import Case, Runner, format_duration, format_number, make_argument_parser, print_table

JOBS: dict[str, tuple[str, list[str], list[str]]] = {
    "2 units on one node": ("node", ["-n", "2"], []),
    "2 units on 2 simulated nodes over TCP": ("tcp", ["-n", "2", "--nodes", "even", "--tcp"], ["--threads"]),
    "4 units for each core": ("crowded", ["-n", str(4 * len(os.sched_getaffinity(0)))], []),
    "32 units on one node": ("skewed", ["-n", "32"], ["--benchmark_filter=large/alltoallv"]),
}


def make_rows(runs: Sequence[Case]) -> Iterator[list[str]]:
    """The rows of one case, from the medians of its runs."""
    nanoseconds = median(run.nanoseconds for run in runs)
    prefix = [f"`{runs[0].name}`", format_duration(nanoseconds)]
    if limit := runs[0].counters.get("target_ns"):
        yield [*prefix, "", "", "", format_duration(limit), "" if nanoseconds <= limit else "**miss**"]
        prefix = ["", ""]
    for name, first in runs[0].references.items():
        ratios = [run.references[name].ratio for run in runs]
        missed = first.target is not None and median(ratios) > first.target
        yield [
            *prefix,
            name,
            format_duration(median(run.references[name].nanoseconds for run in runs)),
            f"{format_number(median(ratios))} ({format_number(min(ratios))} to {format_number(max(ratios))})",
            "" if first.target is None else format_number(first.target),
            "**miss**" if missed else "",
        ]
        prefix = ["", ""]


def main() -> None:
    parser = make_argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=5, help="launches of each job (default: 5)")
    options = parser.parse_args()
    runner = Runner(options)
    for title, (label, launch, arguments) in JOBS.items():
        runs = [
            runner.measure(f"targets-{label}-{number}", options.build / "dart_bench", launch, arguments).cases
            for number in range(options.runs)
        ]
        rows = [row for case in zip(*runs, strict=True) for row in make_rows(case)]
        print_table(title, ["Case", "Time", "Reference", "Its time", "Ratio (range)", "Target", ""], rows)


if __name__ == "__main__":
    main()
