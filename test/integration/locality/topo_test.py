#!/usr/bin/env python3
"""Runs `fletch topo` as a user does. Arguments: the fletch command and the launcher."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

FLETCH, LAUNCH = sys.argv[1:3]
TWO_PACKAGES_OF_28_CORES = "package:2 [numa] l3:1 l2:28 l1d:1 core:1 pu:2"


def run_command(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=60, check=False)


def run_synthetic(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {"HWLOC_SYNTHETIC": TWO_PACKAGES_OF_28_CORES} | variables
    return run_command(FLETCH, "topo", "--imagine", *arguments, **environment)


class TopoCommandTest(unittest.TestCase):
    def test_help_version_and_usage(self) -> None:
        self.assertRegex(run_command(FLETCH, "--version").stdout, r"^fletch \d+\.\d+\.\d+\n$")
        self.assertIn("--split", run_command(FLETCH, "topo", "--help").stdout)
        self.assertEqual([run_command(FLETCH).returncode, run_command(FLETCH, "topo", "--nonsense").returncode], [2, 2])

    def test_summarizes_400_identical_nodes_without_ansi_codes(self) -> None:
        text = run_synthetic("400x56", "--split", "Node:2").stdout
        self.assertIn("400 nodes alike: node[0-399], units 0-22399", text)
        self.assertRegex(text, r"cores 28-55 .* units 28-55, one each")
        self.assertRegex(text, r"1 +11200 +11200-22399 +node\[200-399\]")
        self.assertLess(text.count("\n"), 20)
        self.assertNotIn("\x1b", text)

    def test_reports_shared_cores(self) -> None:
        self.assertIn("Sharing a core: units 0,2\n", run_synthetic("1x3", DART_PLACEMENT="5,6,5").stdout)
        self.assertNotIn("Sharing", run_synthetic("1x3").stdout)

    def test_draws_every_node(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            svg_path = Path(directory, "job.svg")
            self.assertEqual(run_synthetic("400x56", "--svg", str(svg_path)).returncode, 0)
            drawing = ElementTree.parse(svg_path).getroot()
        self.assertLessEqual({"node399", "22344-22399", "core 55"}, set(drawing.itertext()))
        self.assertLess(max(float(drawing.attrib[side]) for side in ("width", "height")), 1500)

    def test_draws_a_split_with_a_legend_of_limited_length(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            svg_path = Path(directory, "job.svg")
            run_synthetic("40x2", "--split", "node:40", "--svg", str(svg_path))
            texts = list(ElementTree.parse(svg_path).getroot().itertext())
        self.assertLessEqual({"Split by node into 40 groups", "group 1: units 2-3 (2)"}, set(texts))
        self.assertRegex(" ".join(texts), r"and \d+ more; colors repeat")

    def test_reports_when_colors_repeat(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            svg_path = Path(directory, "job.svg")
            for groups in (7, 8):
                run_synthetic("8x1", "--split", f"node:{groups}", "--svg", str(svg_path))
                self.assertEqual("colors repeat" in svg_path.read_text(), groups == 8)

    def test_does_not_overwrite_an_input_file(self) -> None:
        with tempfile.NamedTemporaryFile() as file:
            for variable in ("HWLOC_XMLFILE", "DART_FABRIC"):
                result = run_synthetic("1x1", "--svg", file.name, **{variable: file.name})
                self.assertIn("will not overwrite the input", result.stderr)

    def test_shows_the_switches_above_a_running_job(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            fabric, svg_path = Path(directory, "topology.conf"), Path(directory, "job.svg")
            fabric.write_text(f"SwitchName=leaf Nodes={os.uname().nodename}\nSwitchName=top Switches=leaf\n")
            command = (LAUNCH, "-n", "2", "--nodes", "1,1", FLETCH, "topo", "--svg", str(svg_path))
            self.assertRegex(run_command(*command, DART_FABRIC=str(fabric)).stdout, r"\ntop/leaf +0-1 ")
            self.assertIn("top/leaf", ElementTree.parse(svg_path).getroot().itertext())

    def test_log_level_suppresses_warnings(self) -> None:
        command = (LAUNCH, "-n", "2", "--nodes", "1,1", FLETCH, "topo")
        invalid_settings = {"DART_FABRIC": "/no/such/file", "DART_PLACEMENT": "99999"}
        warnings = run_command(*command, **invalid_settings).stderr
        self.assertEqual([warnings.count(name) for name in invalid_settings], [1, 1])
        self.assertEqual(run_command(*command, **invalid_settings, DART_LOG_LEVEL="error").stderr, "")

    def test_shows_a_running_job_once(self) -> None:
        command = (LAUNCH, "-n", "5", "--nodes", "2,1,2", FLETCH, "topo", "--json", "--split", "node:2")
        job = json.loads(run_command(*command, HWLOC_SYNTHETIC=TWO_PACKAGES_OF_28_CORES).stdout)
        self.assertEqual(sorted(node["units"] for node in job["nodes"]), [[0, 1], [2], [3, 4]])
        self.assertEqual(sorted(len(kind["nodes"]) for kind in job["kinds"]), [1, 2])
        self.assertEqual(sorted(len(group) for group in job["split"]["groups"]), [2, 3])
        self.assertEqual(job["unbound"], [])

    def test_distinguishes_bound_from_unbound_units(self) -> None:
        cpus = os.sched_getaffinity(0)
        machine = {"HWLOC_SYNTHETIC": f"pu:{len(cpus)}(indexes={','.join(map(str, cpus))})", "HWLOC_THISSYSTEM": "1"}
        unbound = json.loads(run_command(LAUNCH, "-n", "1", FLETCH, "topo", "--json", **machine).stdout)
        self.assertEqual(unbound["unbound"], [0] if len(cpus) > 1 else [])
        command = (LAUNCH, "-n", "2", "taskset", "-c", str(max(cpus)), FLETCH, "topo", "--json")
        bound = json.loads(run_command(*command).stdout)
        self.assertEqual((bound["unbound"], bound["sharing_a_core"]), ([], [0, 1]))

    def test_warns_if_hwloc_ignores_synthetic_topology(self) -> None:
        result = run_synthetic("1x1", HWLOC_SYNTHETIC="no such machine")
        self.assertEqual(result.returncode, 0)
        self.assertIn('cannot use HWLOC_SYNTHETIC="no such machine"', result.stderr)

    def test_rejects_invalid_arguments_and_prints_their_values(self) -> None:
        splits = [("2x2", "--split", text) for text in ("node", "node:0", "node:2x", "rack:2", "node:9999999999")]
        shapes = [(text,) for text in ("400", "0x4", "4x", "99999999x56")]
        for arguments in [*splits, *shapes, ("2x2", "--svg", "/no/such/directory/job.svg")]:
            with self.subTest(arguments):
                result = run_synthetic(*arguments)
                self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")), (1, "", 1))
                self.assertIn(arguments[-1], result.stderr)


unittest.main(argv=sys.argv[:1])
