"""Tests `fletch why`, hang warnings, profiles and traces on Fletch programs."""

import json
import os
import re
import signal
from pathlib import Path

from harness import DART_TARGET, FLETCH, LAUNCH, JobTest, get_process_state, run, run_fletch_json, wait_until

DART_ERR_INVAL = 2


def make_layout_options(*simulated: str) -> list[list[str]]:
    """The launch options for one node, and for each layout of simulated nodes."""
    return [[], *(["--nodes", layout] for layout in simulated)]


class Why(JobTest):
    def test_names_the_unit_that_has_not_arrived(self) -> None:
        job = self.launch_job(4, DART_TARGET, "straggler", DART_HANG_WARN="0.2")
        late = job.read_pids()[3]
        self.wait_for_diagnosis("hang", [("0-2", "dart_barrier", "3")], "--local", job.read_pids()[0])
        self.assertRegex(
            run(FLETCH, "why", "--local", "--interval", 0.1, job.read_pids()[0]).stdout,
            rf"^units 0-2 have waited [\d.]+ s in dart_barrier on team 0; unit 3 has not arrived \(pid {late} on \S+, "
            r"outside the runtime\)\n",
        )
        (listed,) = run_fletch_json("ps", "--local", job.read_pids()[0])["jobs"]
        self.assertEqual([rank["waiting_in"] for rank in listed["ranks"]], ["dart_barrier"] * 3 + [None])

        os.kill(late, signal.SIGSTOP)
        try:
            wait_until(lambda: get_process_state(late) == "T")
            response = self.wait_for_diagnosis("hang", [("0-2", "dart_barrier", "3")], "--local", job.read_pids()[0])
        finally:
            os.kill(late, signal.SIGCONT)
        self.assertEqual(response["conclusion"], "unit 3 is stopped")

        self.assertEqual(job.release_and_wait(), 0)
        warned = re.findall(
            r"^fletch: unit (\d) has waited [\d.]+ s in dart_barrier on team 0", job.log.read_text(), re.MULTILINE
        )
        self.assertEqual(sorted(warned), ["0", "1", "2"])

    def test_distinguishes_sibling_teams_across_nodes(self) -> None:
        job = self.launch_job(4, "--nodes", "even", DART_TARGET, "sibling-teams")
        response = self.wait_for_diagnosis(
            "busy", [("0,2", "dart_barrier", "1,3"), ("1", "dart_barrier", "3")], "--local", job.read_pids()[0]
        )
        self.assertIn("unit 3 is using the CPU", response["conclusion"])

    def test_names_the_holder_of_a_lock(self) -> None:
        for nodes in make_layout_options("even"):
            job = self.launch_job(3, *nodes, DART_TARGET, "held-lock")
            response = self.wait_for_diagnosis(
                "hang", [("0,2", "dart_lock_acquire", "1")], "--local", job.read_pids()[0]
            )
            self.assertIn("unit 1 holds it", response["waits"][0]["explanation"])
            self.assertEqual(job.release_and_wait(), 0)

    def test_finds_a_cycle_of_locks(self) -> None:
        waits = [("0", "dart_lock_acquire", "1"), ("1", "dart_lock_acquire", "0")]
        for nodes in make_layout_options("even"):
            job = self.launch_job(2, *nodes, DART_TARGET, "crossed-locks")
            self.assertEqual(
                self.wait_for_diagnosis("deadlock", waits, "--local", job.read_pids()[0])["cycles"], [["0", "1"]]
            )
            job.terminate()

    def test_reports_the_straggler_after_every_kind_of_collective(self) -> None:
        for nodes in make_layout_options("3,1", "1,3"):
            job = self.launch_job(4, *nodes, DART_TARGET, "mixed-work")
            self.wait_for_diagnosis("hang", [("0-2", "dart_exit", "3")], "--local", job.read_pids()[0])
            self.assertEqual(job.release_and_wait(), 0)

    def test_reports_and_warns_about_a_wait_inside_mpi(self) -> None:
        variables = {"DART_PROGRESS": "off", "DART_HANG_WARN": "0.2"}
        job = self.launch_job(2, "--nodes", "even", "--tcp", DART_TARGET, "unanswered", **variables)
        response = self.poll_until(
            lambda: run_fletch_json("why", "--local", "--interval", 0.2, job.read_pids()[0]),
            lambda response: response["waits"],
        )
        self.assertIn("for a remote operation on unit 1; unit 1 has not answered", response["waits"][0]["explanation"])
        wait_until(lambda: "for a remote operation on unit 1; `fletch why`" in job.log.read_text())
        self.assertEqual(job.release_and_wait(), 0)

    def test_finds_an_unmatched_receive(self) -> None:
        job = self.launch_job(3, DART_TARGET, "receive")
        self.wait_for_diagnosis(
            "deadlock", [("0", "dart_recv", "1"), ("1-2", "dart_barrier", "0")], "--local", job.read_pids()[0]
        )
        text = run(FLETCH, "why", "--local", "--interval", 0.1, job.read_pids()[0]).stdout
        self.assertIn("in dart_recv for a message with tag 7 from unit 1; unit 1 has not sent it", text)
        self.assertIn("cycle of waiting: unit 0 (dart_recv) -> unit 1 (dart_barrier) -> unit 0\n", text)

    def test_does_not_report_progress_as_a_hang(self) -> None:
        job = self.launch_job(2, DART_TARGET, "slow-rounds")
        self.poll_until(
            lambda: run_fletch_json("why", "--local", "--interval", 0.3, job.read_pids()[0]),
            lambda response: response["verdict"] == "progress",
        )
        self.assertEqual(job.release_and_wait(), 0)


class Messages(JobTest):
    def test_profile_and_trace(self) -> None:
        trace = self.make_temp_directory() / "a trace.json"
        command = [LAUNCH, "-n", 4, "--nodes", "even", DART_TARGET, "known-work"]
        result = run(*command, DART_PROFILE="1", DART_TRACE=str(trace))
        self.assertEqual((result.returncode, result.stderr.count("fletch: profile of 4 units")), (0, 1), result.stderr)
        self.assertRegex(result.stderr, r"dart_put_blocking +on-node +20 +16000 ")
        self.assertRegex(result.stderr, r"dart_put_blocking +off-node +20 +16000 ")
        self.assertRegex(result.stderr, r"dart_barrier +off-node +12 +0 ")
        self.assertRegex(result.stderr, r"most waited for:\n +unit 1 ")

        events = json.loads(trace.read_text())["traceEvents"]
        names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
        self.assertEqual(sorted(names.values()), [f"unit {unit}" for unit in range(4)])
        barriers = [
            [event for event in events if event["name"] == "dart_barrier" and event["pid"] == pid] for pid in names
        ]
        self.assertEqual([len(own) for own in barriers], [3] * 4)
        for one_round in zip(*barriers):
            self.assertLess(max(event["ts"] for event in one_round), min(e["ts"] + e["dur"] for e in one_round))

    def test_settings_that_reach_only_some_units_cause_no_hang(self) -> None:
        for unit in "01":
            wrapper = self.write_script(
                "wrap", f'[ "${{PMI_RANK-$PMIX_RANK}}" != {unit} ] || export DART_PROFILE=1; exec "$@"'
            )
            result = run(LAUNCH, "-n", 2, wrapper, DART_TARGET, "straggler", RELEASE_FILE="/")
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_bad_settings_get_one_message_each(self) -> None:
        missing = str(self.make_temp_directory() / "missing" / "trace.json")
        variables = {"DART_PROFIL": "1", "DART_HANG_WARN": "soon", "DART_TRACE": missing, "RELEASE_FILE": "/"}
        result = run(LAUNCH, "-n", 2, DART_TARGET, "straggler", **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        for message in "did you mean DART_PROFILE?", "DART_HANG_WARN='soon' is invalid", "No such file or directory":
            self.assertEqual(result.stderr.count(message), 1, result.stderr)
        self.assertFalse(Path(missing).exists())

    def test_mismatch_errors_name_both_values(self) -> None:
        expected_fragments = {
            "call": ["dart_barrier", "dart_allreduce"],
            "root": ["root 0", "root 1"],
            "count": [" 2", " 3"],
            "type": ["DART_TYPE_LONG", "DART_TYPE_DOUBLE"],
            "operation": ["DART_OP_SUM", "DART_OP_MAX"],
        }
        for nodes in make_layout_options("2,1"):
            result = run(LAUNCH, "-n", 3, *nodes, "env", "DART_CHECK=1", DART_TARGET, "disagreements")
            self.assertEqual(result.returncode, 0, result.stderr)
            lines = [
                line.split(" ", 3) for line in result.stdout.splitlines() if line.split(" ")[0] in expected_fragments
            ]
            self.assertEqual(len(lines), 3 * len(expected_fragments), result.stdout)
            for label, _, code, message in lines:
                self.assertEqual(int(code), DART_ERR_INVAL, (label, message))
                for words in [*expected_fragments[label], "unit 2"]:
                    self.assertIn(words, message)
