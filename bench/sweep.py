#!/usr/bin/env python3
"""Runs dart_sweep over unit counts, threads and nodes, ranks the gaps, and plots time against size."""

import argparse
import pickle
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median

from support.jobs import JOBS, Job, add_job_options
from support.ranking import ARMCI_MPI, HARDWARE, INCUMBENTS, OPENSHMEM, PEER_DART, PEERS, Ranking, make_rankings
from support.results import (
    Case,
    Curve,
    Runner,
    draw_panels,
    format_duration,
    format_number,
    make_argument_parser,
    print_table,
    read_run,
)

PLOTTED = ("put_blocking", "accumulate/double_sum", "allreduce/double_sum", "bcast", "alltoall", "sendrecv")
# A case belongs to the first family that matches the start of its name.
FAMILIES = {
    "Registered memory": ".*/registered/",
    "Strided and indexed": "(put|get|accumulate).*/(strided|indexed)",
    "Put": "put_",
    "Get": "get_",
    "Accumulate": "accumulate",
    "Fetch and compare": "fetch_and_op|compare_and_swap",
    "Barriers": "i?barrier",
    "Broadcast, scatter, gather": "i?bcast|scatter|gather",
    "Allgather, all-to-all": "allgather|alltoall",
    "Reductions, scans": "i?allreduce|reduce|scan|exscan",
    "Messages": "sendrecv|ping_pong",
    "Allocation": "team_memalloc|mem|allocator",
    "Teams, restart": "team_|exit_init",
    "Locks": "lock_",
    "Groups, types, locality": "",
}
# OpenSHMEM often crashes in shmem_init.
MAX_FAILED_STARTS = 10
MAX_CASE_ATTEMPTS = 2


@dataclass
class Outcome:
    """The results of one job on one build. `missing` lists the cases that failed or timed out."""

    cases: list[Case] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def run_sweep(runner: Runner, build: Path, job: Job, options: argparse.Namespace, label: str) -> Outcome:
    """After a crash or a timeout, the next launch resumes at the case that failed."""
    deadline = time.monotonic() + options.limit
    numbers = count()

    def launch(*arguments: str) -> tuple[Path, list[Case] | None]:
        """Returns the log and the finished cases, or None for the cases if the program failed to start."""
        result = runner.output_directory / f"{label}-{next(numbers)}.json"
        result.unlink(missing_ok=True)
        command = [*job.make_command(build, max(deadline - time.monotonic(), 0.1)), build.resolve() / "dart_sweep"]
        command += ["--threads"] * job.threads + [f"--benchmark_filter={options.cases}", f"--benchmark_out={result}"]
        runner.run_logged(result.with_suffix(".log"), [*command, *arguments])
        return result.with_suffix(".log"), read_run(result).cases if result.exists() and result.stat().st_size else None

    pending: list[str] = []
    for _ in range(MAX_FAILED_STARTS):
        listing = launch("--benchmark_list_tests")[0]
        if pending := re.findall(r"^(\S+)/iterations:", listing.read_text(), re.MULTILINE):
            break
    else:
        raise SystemExit(f"dart_sweep lists no case; see {listing}")

    outcome = Outcome()
    failed_starts = attempts = 0
    while pending and failed_starts < MAX_FAILED_STARTS and time.monotonic() < deadline:
        log, finished = launch(f"--seconds={options.seconds}", f"--from={pending[0]}")
        failed_starts = failed_starts + 1 if finished is None else 0
        outcome.cases += finished or []
        del pending[: len(finished or [])]
        if pending and finished is not None:
            print(f"{label} stopped in {pending[0]}; see {log}", file=sys.stderr)
            attempts = 1 if finished else attempts + 1
            if attempts == MAX_CASE_ATTEMPTS:
                outcome.missing.append(pending.pop(0))
                attempts = 0
    outcome.missing += pending
    return outcome


def measure_job(runner: Runner, build: Path, job: Job, options: argparse.Namespace) -> Outcome:
    label = f"sweep-{build.resolve().name}-{job.name}"
    cache_path = runner.output_directory / f"{label}.pickle"
    if not runner.is_done(cache_path):
        start = time.monotonic()
        cache_path.write_bytes(pickle.dumps(run_sweep(runner, build, job, options, label)))
        print(f"{label} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    outcome: Outcome = pickle.loads(cache_path.read_bytes())
    return outcome


def select_above(rankings: Iterable[Ranking], key: Callable[[Ranking], float], threshold: float) -> list[Ranking]:
    return sorted((entry for entry in rankings if key(entry) > threshold), key=key, reverse=True)


def make_summary_row(job: Job, rankings: list[Ranking]) -> list[str]:
    with_target = [entry for entry in rankings if entry.gap > 0]
    compared = [entry for entry in rankings if entry.incumbent_ratio > 0]
    missed = select_above(with_target, lambda entry: entry.gap, 1)
    slower = select_above(compared, lambda entry: entry.incumbent_ratio, 1.1)
    return [
        f"`{job.name}`",
        rankings[0].interface,
        f"{len(with_target) - len(missed)} of {len(with_target)}",
        f"`{missed[0].name}` {format_number(missed[0].gap)}" if missed else "",
        f"{len(slower)} of {len(compared)}",
        f"`{slower[0].name}` {format_number(slower[0].incumbent_ratio)}" if slower else "",
    ]


def print_details(title: str, rankings: list[Ranking], worst: int) -> None:
    interface = rankings[0].interface
    backends = dict.fromkeys((*(["C"] if interface != "C" else []), INCUMBENTS[interface], *PEERS, OPENSHMEM, HARDWARE))
    references = [name for name in backends if any(name in entry.ratios for entry in rankings)]

    def format_ratio_cells(group: list[Ranking]) -> list[str]:
        columns = ([entry.ratios[name] for entry in group if name in entry.ratios] for name in references)
        return [format_number(median(column)) if column else "" for column in columns]

    families: dict[str, list[Ranking]] = {family: [] for family in FAMILIES}
    for entry in rankings:
        families[next(family for family, start in FAMILIES.items() if re.match(start, entry.name))].append(entry)
    print_table(
        f"{title}: median ratios",
        ["Calls", "Cases", "Missed", *references],
        (
            [family, str(len(group)), str(sum(entry.gap > 1 for entry in group)), *format_ratio_cells(group)]
            for family, group in families.items()
            if group
        ),
    )
    print_table(
        f"{title}: the largest gaps",
        ["Case", "Time", "Gap", *references],
        (
            [
                f"`{entry.name}`",
                format_duration(entry.nanoseconds),
                format_number(entry.gap),
                *format_ratio_cells([entry]),
            ]
            for entry in select_above(rankings, lambda entry: entry.gap, 1)[:worst]
        ),
    )


def plot_rankings(path: Path, rankings: list[Ranking]) -> None:
    """A reference's time is Fletch's divided by their ratio, which puts different runs on one scale."""
    colors = {"C": "#d55e00", PEER_DART: "#009e73", "MPICH": "#0072b2", "Open MPI": "#56b4e9"}
    colors |= {OPENSHMEM: "#cc79a7", "ARMCI": "#e69f00", ARMCI_MPI: "#999933", HARDWARE: "#555555"}
    panels = {}
    for series in PLOTTED:
        points = defaultdict(list)
        for entry in rankings:
            stem, _, size = entry.name.rpartition("/")
            for name, ratio in entry.ratios.items() if stem == series else ():
                points[name].append((float(size), entry.nanoseconds / ratio / 1e3))
        if points:
            panels[series] = [
                Curve(
                    f"Fletch, {name}" if name in INCUMBENTS else name,
                    sorted(points[name]),
                    f"lines lw {3 if name in INCUMBENTS else 1.5} lc rgb '{color}'",
                )
                for name, color in colors.items()
            ]
    sizes = "('1 B' 1, '32 B' 32, '1 KiB' 1024, '32 KiB' 32768, '1 MiB' 2**20, '32 MiB' 2**25)"
    if panels:
        draw_panels(path, panels, 2, f"set ylabel 'microseconds'; set xrange [1:2**26]; set xtics {sizes}")


def main() -> None:
    parser = make_argument_parser(__doc__)
    add_job_options(parser, list(JOBS))
    parser.add_argument("--cases", default=".", help="regular expression for the cases to time")
    parser.add_argument("--seconds", type=float, default=0.05, help="time for each case (default: 0.05)")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each job on each build (default: 600)")
    parser.add_argument("--worst", type=int, default=20, help="gaps to list for each job and interface (default: 20)")
    options = parser.parse_args()
    runner = Runner(options)
    summary, missing = [], []
    for job in (JOBS[name] for name in options.jobs):
        outcomes = {build: measure_job(runner, build, job, options) for build in job.get_builds(options)}
        rankings = make_rankings((case for outcome in outcomes.values() for case in outcome.cases), job.one_node)
        for interface in INCUMBENTS:
            if own := [entry for entry in rankings if entry.interface == interface]:
                print_details(f"{job.name}, {interface}", own, options.worst)
                summary.append(make_summary_row(job, own))
                if (job.name, interface) == ("node", "C"):
                    plot_rankings(runner.output_directory / "sweep.svg", own)
        missing += [
            [f"`{job.name}`", f"`{build.resolve().name}`", str(len(outcome.missing)), f"`{outcome.missing[0]}`"]
            for build, outcome in outcomes.items()
            if outcome.missing
        ]
    header = ["Job", "Interface", "On target", "Largest gap", "Over 1.1 x incumbent", "Largest such ratio"]
    print_table("Summary", header, summary)
    if missing:
        print_table("Cases that failed or ran out of time", ["Job", "Build", "Cases", "The first"], missing)
        raise SystemExit(1)


if __name__ == "__main__":
    main()
