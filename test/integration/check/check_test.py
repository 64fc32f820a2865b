#!/usr/bin/env python3
"""Runs `fletch check` on good and bad set-ups. Arguments: the fletch command and the launcher."""

import json
import os
import subprocess
import sys
import unittest
from typing import Any

FLETCH, LAUNCH = sys.argv[1:3]
CPUS = sorted(os.sched_getaffinity(0))[:2]
# Binds rank r to CPUS[r].
BIND = ["bash", "-c", 'cpus=($0); exec taskset -c "${cpus[${PMI_RANK:-$OMPI_COMM_WORLD_RANK}]}" "$@"']
BIND.append(" ".join(map(str, CPUS)))
ONE_NODE = [LAUNCH, "-n", "2"]
TWO_NODES = [*ONE_NODE, "--nodes", "even", "--tcp"]


def run_command(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=90, check=False)


class CheckCommandTest(unittest.TestCase):
    def run_check(self, *prefix: str, **variables: str) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the report, and the fix for each problem id."""
        result = run_command(*prefix, FLETCH, "check", "--json", **variables)
        self.assertTrue(result.stdout.startswith("{"), result)
        report, _ = json.JSONDecoder().raw_decode(result.stdout)
        self.assertEqual([report["ok"], result.returncode == 0], [not report["problems"]] * 2, result)
        return report, {problem["id"]: problem["fix"] for problem in report["problems"]}

    def test_one_unit_prints_text(self) -> None:
        result = run_command(LAUNCH, "-n", "1", FLETCH, "check")
        self.assertEqual(result.returncode, 0, result)
        self.assertRegex(result.stdout, r"(?s)^MPI .*1 unit on 1 node.*not tested.*atomics.*No problems found")

    @unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
    def test_bound_units_have_no_problem(self) -> None:
        report, fixes = self.run_check(*ONE_NODE, *BIND)
        self.assertEqual(fixes, {})
        self.assertEqual([report["units"], report["nodes"], report["rdma"]], [2, 1, None])
        self.assertEqual([operation["ok"] for operation in report["operations"]], [True] * 10)
        self.assertEqual([row["fletch_seconds"] > 0 for row in report["latencies"]], [True] * 5)

    @unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
    def test_unbound_units_and_a_misspelled_setting(self) -> None:
        _, fixes = self.run_check(*ONE_NODE, "taskset", "-c", f"{CPUS[0]},{CPUS[1]}", DART_PROFIL="1")
        self.assertEqual(set(fixes), {"unbound", "invalid_setting"})
        self.assertIn("--bind-to core", fixes["unbound"])

    def test_units_on_one_cpu(self) -> None:
        report, fixes = self.run_check(*ONE_NODE, "taskset", "-c", str(CPUS[0]))
        self.assertEqual([set(fixes), report["oversubscribed_units"]], [{"oversubscribed"}, 2])

    def test_low_limit_shrinks_the_heap(self) -> None:
        # ulimit -f acts like ulimit -v, under which sanitizers cannot start.
        report, fixes = self.run_check(LAUNCH, "-n", "1", "prlimit", f"--fsize={512 << 20}")
        self.assertIn("ulimit -f unlimited", fixes["file_size_limit"])
        self.assertLess(report["memory_bytes"]["heap"], 512 << 20)

    def test_tcp_is_not_rdma_even_with_a_progress_thread(self) -> None:
        report, fixes = self.run_check(*TWO_NODES)
        self.assertEqual([report["nodes"], report["rdma"]], [2, False])
        self.assertEqual(report["asynchronous_atomics"], report["progress_thread"])
        self.assertEqual("no_progress" in fixes, not report["progress_thread"])
        self.assertIn("get, other node", [row["name"] for row in report["latencies"]])

    def test_no_progress(self) -> None:
        _, fixes = self.run_check(*TWO_NODES, "env", "DART_PROGRESS=off")
        self.assertIn("DART_PROGRESS=on", fixes["no_progress"])

    def test_launcher_of_another_mpi(self) -> None:
        report, fixes = self.run_check(SLURM_STEP_NUM_TASKS="4", SLURM_PROCID="0")
        self.assertEqual(set(fixes), {"startup_failed"})
        self.assertIn("srun --mpi=", report["problems"][0]["description"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
