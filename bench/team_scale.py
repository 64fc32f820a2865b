#!/usr/bin/env python3
"""Team creation + destruction against unit count: measured on real units, and simulated under SimGrid's SMPI."""

import json
import re
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from support.results import (
    Curve,
    Run,
    Runner,
    draw_panels,
    format_duration,
    format_number,
    make_argument_parser,
    print_table,
)

PATTERNS = ("clone", "halving", "by_node", "grid", "by_color")
CREATE, SPLIT = "MPI_Comm_create + free", "MPI_Comm_split + free"
UNITS_PER_NODE = 56
TARGET_ALLREDUCES = 1.5

# A two-level fat tree with 20 nodes on a leaf switch. Each link has 100 Gbit/s and 0.4 µs.
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-{last}" speed="1Gf" bw="12.5GBps" lat="0.4us"
           topology="FAT_TREE" topo_parameters="2;20,{leaves};1,10;1,1" loopback_bw="100GBps" loopback_lat="0"/>
</platform>
"""
SMPI_SETTINGS = (
    "network/model:CM02",
    "smpi/simulate-computation:no",
    "smpi/host-speed:1Gf",
    "smpi/allreduce:rdb",
    "contexts/stack-size:64",
    "contexts/guard-size:0",
)


@dataclass(frozen=True)
class Simulation:
    nodes: int
    units_per_node: int
    figures: dict[str, float]

    @property
    def units(self) -> int:
        return self.nodes * self.units_per_node


def measure(runner: Runner, build: Path, units: int, nodes: int) -> Run:
    layout = ["--nodes", ",".join([str(units // nodes)] * nodes), "--tcp"] if nodes > 1 else []
    return runner.measure(f"scale-{units}-on-{nodes}", build / "team_scale", ["-n", str(units), *layout], [])


def find_cxx_runtime(module: Path) -> list[str]:
    """Returns the paths of the libstdc++ and libgcc_s that `module` is linked against."""
    return re.findall(r"=> (\S*/lib(?:stdc\+\+|gcc_s)\.so\S*)", subprocess.check_output(["ldd", module], text=True))


def simulate(runner: Runner, build: Path, nodes: int, units_per_node: int) -> Simulation:
    result = runner.output_directory / f"simulation-{nodes}x{units_per_node}.json"
    platform, hosts = result.with_suffix(".xml"), result.with_suffix(".hosts")
    leaves = max(2, -(-nodes // 20))
    platform.write_text(PLATFORM.format(last=20 * leaves - 1, leaves=leaves))
    hosts.write_text("".join(f"node{node}\n" * units_per_node for node in range(nodes)))
    module = build.resolve() / "team_simulation.so"
    runner.run_once(
        result,
        [
            # SimGrid would load the system's C++ runtime first, which may be older than the module requires.
            *("env", f"LD_PRELOAD={':'.join(find_cxx_runtime(module))}"),
            *(
                "smpirun",
                "-no-privatize",
                "-np",
                str(nodes * units_per_node),
                "-platform",
                platform,
                "-hostfile",
                hosts,
            ),
            *(f"--cfg={setting}" for setting in SMPI_SETTINGS),
            *(module, str(units_per_node), result),
        ],
    )
    return Simulation(nodes, units_per_node, json.loads(result.read_text()))


def print_measured(runs: list[Run]) -> None:
    print_table(
        "Measured; * marks more units than cores. Messages and bytes are those of the busiest unit",
        ["Units", "Nodes", "Case", "Fletch", "`MPI_Comm_create`", "`MPI_Comm_split`", "Messages", "Bytes"],
        (
            [
                f"{run.units}{'*' if run.crowded else ''}",
                str(run.nodes),
                case.name,
                format_duration(case.nanoseconds),
                *(
                    format_duration(case.references[name].nanoseconds) if case.references else ""
                    for name in (CREATE, SPLIT)
                ),
                *(format_number(case.counters[name]) for name in ("messages", "bytes")),
            ]
            for run in runs
            for case in run.cases
        ),
    )


def get_modeled_ns(simulation: Simulation, pattern: str) -> float:
    """The cache line transfers within a node, from bench/scale/node_model.hpp."""
    return simulation.figures[f"{pattern}:steps"] * simulation.figures["node_step:ns"]


def get_total_ns(simulation: Simulation, pattern: str, on_node: dict[str, float]) -> float:
    return simulation.figures[f"{pattern}:ns"] + get_modeled_ns(simulation, pattern) + on_node[pattern]


def print_simulated(simulations: list[Simulation], allreduce_ns: dict[int, float], on_node: dict[str, float]) -> None:
    rows = []
    for each in simulations:
        for pattern in (name for name in PATTERNS if f"{name}:ns" in each.figures):
            total = get_total_ns(each, pattern, on_node)
            ratio = total / allreduce_ns[each.nodes]
            rows.append(
                [
                    f"{each.nodes} x {each.units_per_node}",
                    pattern,
                    *map(format_duration, (total, get_modeled_ns(each, pattern), allreduce_ns[each.nodes])),
                    format_number(ratio) + ("" if ratio <= TARGET_ALLREDUCES else " **miss**"),
                    *(format_number(each.figures[f"{pattern}:{name}"]) for name in ("messages", "bytes")),
                    format_duration(each.figures[f"{pattern}:host_ns"]) if each.units_per_node > 1 else "",
                ]
            )
    print_table(
        "Simulated network time + modeled transfers within a node + measured time of 2 units. "
        f"Target: {TARGET_ALLREDUCES} allreduces among one rank a node",
        [
            *("Nodes x units", "Case", "Fletch", "Of that, node model", "`MPI_Allreduce`"),
            *("Ratio", "Messages", "Bytes", "Host time a unit"),
        ],
        rows,
    )


def print_memory(simulations: list[Simulation]) -> None:
    def make_row(each: Simulation) -> list[str]:
        figures = each.figures
        in_use = figures["team:heap"] + figures["team_in_use:heap"] + figures["team_in_use:shared"]
        sizes = (figures["team:heap"], in_use, figures["allocation:heap"], figures["start_up:heap"])
        start_up = (format_number(figures["start_up:locality"]), format_duration(figures["start_up:host_ns"]))
        return [f"{each.nodes} x {each.units_per_node}", *map(format_number, sizes), *start_up]

    print_table(
        "Bytes on each unit. Target for a team or an allocation: under 1,024",
        [
            "Nodes x units",
            "New team",
            "Team in use",
            "Allocation",
            "Start-up",
            "Locality, a node",
            "Host time of start-up",
        ],
        map(make_row, simulations),
    )
    small, large = simulations[0], simulations[-1]
    growth = (large.figures["start_up:heap"] - small.figures["start_up:heap"]) / (large.units - small.units)
    print(
        f"\nEach unit's tables grow by {format_number(growth)} bytes for each unit of the job. "
        "Target: 16 for any one table."
    )


def plot_scaling(
    path: Path,
    runs: list[Run],
    simulations: list[Simulation],
    allreduce_ns: dict[int, float],
    on_node: dict[str, float],
) -> None:
    panels = {}
    for index, pattern in enumerate(PATTERNS[:4]):
        curves = []
        for name, color in (("Fletch", "#d55e00"), (CREATE, "#0072b2"), (SPLIT, "#56b4e9")):
            cases = [(run, run.cases[index]) for run in runs]
            points = [
                (run, (case.nanoseconds if name == "Fletch" else case.references[name].nanoseconds) / 1e3)
                for run, case in cases
            ]
            style = f"lc rgb '{color}'"
            curves.append(
                Curve(
                    name.removesuffix(" + free"),
                    [(run.units, time) for run, time in points],
                    f"linespoints pt 6 {style}",
                )
            )
            curves.append(
                Curve("", [(run.units, time) for run, time in points if not run.crowded], f"points pt 7 {style}")
            )
        fletch_points = [(each.units, get_total_ns(each, pattern, on_node) / 1e3) for each in simulations]
        allreduce_points = [(each.units, allreduce_ns[each.nodes] / 1e3) for each in simulations]
        curves.append(Curve("Fletch, simulated", fletch_points, "linespoints pt 9 lw 2 lc rgb '#a03000'"))
        curves.append(Curve("allreduce, simulated", allreduce_points, "lines dt 2 lc rgb '#555555'"))
        panels[pattern.replace("_", " ")] = curves
    labels = "set xlabel 'units (open circles: more units than cores)'; set ylabel 'create + destroy, microseconds'"
    draw_panels(
        path,
        panels,
        2,
        f"{labels}; set key top right; set xrange [1.5:1e6]; set format y '%.0s%c'; set format x '%.0s%c'",
    )


def check_tiny_simulation(runner: Runner, build: Path) -> None:
    allreduce_ns = simulate(runner, build, 6, 1).figures["MPI_Allreduce:ns"]
    for units_per_node in 4, 48:  # Above 256 units, a split by color uses a different algorithm.
        ratio = simulate(runner, build, 6, units_per_node).figures["clone:ns"] / allreduce_ns
        print(f"6 x {units_per_node} units: a clone takes {format_number(ratio)} allreduces of simulated time")
        if ratio > TARGET_ALLREDUCES:
            raise SystemExit(
                f"ratio={ratio:.3g} exceeds the target {TARGET_ALLREDUCES}; "
                "check that bench/scale/stubs.cpp intercepts every MPI call that the runtime polls"
            )


def main() -> None:
    parser = make_argument_parser(__doc__)
    parser.add_argument("--max-units", type=int, default=128, help="most real units (default: 128)")
    parser.add_argument("--max-nodes", type=int, default=4000, help="most simulated nodes (default: 4000)")
    parser.add_argument("--tiny", action="store_true", help="only check that the simulation, already built, runs")
    options = parser.parse_args()
    if options.tiny:
        check_tiny_simulation(Runner(options), options.build)
        return
    if options.max_units < 2 or options.max_nodes < 20:
        parser.error("--max-units must be at least 2, and --max-nodes at least 20")
    if not options.resume:
        subprocess.run(
            ["cmake", "--build", options.build, "--target", "team_scale", "team_simulation"], check=True, stdout=2
        )
    runner = Runner(options)

    one_node = measure(runner, options.build, 2, 1)
    on_node = {case.name: case.nanoseconds for case in one_node.cases}
    counts = [2**power for power in range(1, options.max_units.bit_length())]
    runs = [measure(runner, options.build, units, max(2, units // 8)) for units in counts]
    print_measured([one_node, *runs])

    node_counts = [nodes for nodes in (2, 20, 400, 4000) if nodes <= options.max_nodes]
    leaders = [simulate(runner, options.build, nodes, 1) for nodes in node_counts]
    full = [simulate(runner, options.build, nodes, UNITS_PER_NODE) for nodes in node_counts if nodes <= 400]
    allreduce_ns = {each.nodes: each.figures["MPI_Allreduce:ns"] for each in leaders}
    too_large = leaders[len(full) :]
    print_simulated(full + too_large, allreduce_ns, on_node)
    print_memory(full)

    # A node's other units add only the modeled time, so one leader per node represents a full node.
    node_model = {"node_step:ns": full[0].figures["node_step:ns"]}
    plotted = full + [Simulation(each.nodes, UNITS_PER_NODE, each.figures | node_model) for each in too_large]
    plot_scaling(runner.output_directory / "team-scale.svg", runs, plotted, allreduce_ns, on_node)
    document = {
        "measured": [asdict(run) for run in (one_node, *runs)],
        "simulated": [asdict(each) for each in leaders + full],
    }
    (runner.output_directory / "team-scale.json").write_text(json.dumps(document, indent=1))
    print(f"\nWrote team-scale.json and team-scale.svg in {runner.output_directory}")


if __name__ == "__main__":
    main()
