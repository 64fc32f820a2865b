#!/usr/bin/env python3
"""Times programs that only initialize and finalize a library, from launch to exit."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from support.jobs import JOBS, Job, add_job_options
from support.results import Runner, format_duration, make_argument_parser, print_table

# Column title -> suffix of the program's name.
PROGRAMS = {
    "MPI alone": "mpi",
    "C": "fletch",
    "C++": "cpp",
    "ARMCI": "armci",
    "peer DART": "peer",
    "ARMCI-MPI": "armci-mpi",
    "OpenSHMEM": "openshmem",
}
TIMEOUT_SECONDS = 20


def measure_median_times(runner: Runner, build: Path, job: Job, runs: int) -> list[str]:
    """Launches the programs round-robin. Failed launches are excluded."""
    paths = {title: build.resolve() / "bench/sweep" / f"start-{name}" for title, name in PROGRAMS.items()}
    built = {title: path for title, path in paths.items() if path.exists()}
    times = defaultdict(list)
    for _ in range(runs):
        for title, path in built.items():
            start = time.perf_counter_ns()
            if (
                runner.run_logged(
                    runner.output_directory / f"{path.name}.log", [*job.make_command(build, TIMEOUT_SECONDS), path]
                )
                == 0
            ):
                times[title].append(time.perf_counter_ns() - start)
    return [
        format_duration(median(times[title])) if times[title] else "failed" * (title in built) for title in PROGRAMS
    ]


def main() -> None:
    parser = make_argument_parser(__doc__)
    add_job_options(parser, ["node", "8-units", "tcp"])
    parser.add_argument("--runs", type=int, default=3, help="launches of each program (default: 3)")
    options = parser.parse_args()
    runner = Runner(options)
    rows = [
        [f"`{job.name}`", f"`{build.resolve().name}`", *measure_median_times(runner, build, job, options.runs)]
        for job in (JOBS[name] for name in options.jobs)
        for build in job.get_builds(options)
    ]
    print_table("Launch to exit", ["Job", "Build", *PROGRAMS], rows)


if __name__ == "__main__":
    main()
