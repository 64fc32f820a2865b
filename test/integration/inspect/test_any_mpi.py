"""ps and stack on programs that do not use Fletch. Other jobs may be running, so each is selected by launcher pid."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import (
    FLETCH,
    MPI_TARGET,
    Job,
    JobTest,
    Json,
    find_ranks_in,
    get_process_state,
    run,
    run_fletch_json,
    wait_until,
    walk_frames,
)

RELAX = "void solver::relax<int>(int)"
READ_INPUT = "solver::read_input(int, int)"


def find_marked_line(mark: str) -> int:
    lines = (Path(__file__).parent / "mpi_target.cpp").read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


class Ps(JobTest):
    def test_finds_only_the_ranks_of_each_job(self) -> None:
        wrapper = self.write_script("wrap", '"$@" | cat')
        plain = self.launch_job(2, MPI_TARGET)
        wrapped = self.launch_job(3, wrapper, MPI_TARGET, "fork")
        churn = subprocess.Popen(["sh", "-c", "while :; do PMI_RANK=0 PMI_SIZE=1 sleep 0.001; done"])
        self.addCleanup(churn.wait)
        self.addCleanup(churn.kill)
        listing = {job["job"]: job for job in run_fletch_json("ps", "--local")["jobs"]}
        for job in plain, wrapped:
            (found,) = run_fletch_json("ps", "--local", job.pid)["jobs"]
            self.assertEqual([(rank["rank"], rank["pid"]) for rank in found["ranks"]], list(enumerate(job.read_pids())))
            self.assertEqual((found["size"], found["unseen"], found["fletch"]), (job.ranks, "", False))
            self.assertEqual(len(listing[found["job"]]["ranks"]), job.ranks)

    def test_shows_rank_activity(self) -> None:
        job = self.launch_job(2, MPI_TARGET)
        cpu = min(os.sched_getaffinity(0))
        os.sched_setaffinity(job.read_pids()[1], {cpu})
        found = self.poll_until(
            lambda: run_fletch_json("ps", "--local", job.pid),
            lambda response: (
                [(rank["state"], rank["cpu_percent"] > 0) for rank in response["jobs"][0]["ranks"]]
                == [("running", True), ("sleeping", False)]
            ),
        )["jobs"][0]
        self.assertEqual((found["ranks"][1]["binding"], found["ranks"][1]["host"]), (str(cpu), os.uname().nodename))
        self.assertGreater(found["ranks"][1]["memory_bytes"], 1 << 20)
        self.assertRegex(
            run(FLETCH, "ps", "--local", found["job"]).stdout, rf"\n1 +\S+ +{job.read_pids()[1]} .* MiB +{cpu}\n"
        )
        failure = run(FLETCH, "why", "--local", "--interval", 0.1, job.pid)
        self.assertEqual(failure.returncode, 1)
        self.assertIn("`fletch stack` works on any MPI program", failure.stderr)

    def test_rejects_bad_arguments(self) -> None:
        for arguments, message in [
            (["ps", "--local", "no-such-job"], "found no job 'no-such-job'"),
            (["stack", "--local", "no-such-job", "--rank", "3-1"], "'3-1' is not a rank"),
            (["why", "--ssh", "false", "--hosts=-oProxyCommand"], "is not a host name"),
            (["why", "--ssh", "false", "--hosts", "n[1-"], "n[1-"),
        ]:
            result = run(FLETCH, *arguments)
            self.assertEqual(result.returncode, 1, arguments)
            self.assertIn(message, result.stderr)


class Stack(JobTest):
    def get_stack(self, job: Job, *arguments: object) -> Json:
        return run_fletch_json("stack", "--local", job.pid, *arguments)

    def test_merges_names_and_selects(self) -> None:
        program = Path(shutil.copy(MPI_TARGET, self.make_temp_directory()))
        job = self.launch_job(4, program)
        program.unlink()  # As when it is rebuilt while it runs.
        stack = self.poll_until(
            lambda: self.get_stack(job),
            lambda response: (
                [node["ranks"] for node in walk_frames(response["tree"]) if "MPI_Barrier" in node["function"]]
                == ["0,2-3"]
            ),
        )
        path = [(node["function"], node["line"]) for node in walk_frames(stack["tree"][:1])]
        self.assertEqual(path[:2], [("main", find_marked_line("relax")), (RELAX, find_marked_line("exchange"))])
        self.assertEqual(path[2], ("solver::inlined_exchange(int)", find_marked_line("barrier")))
        self.assertEqual(len(path), 4)
        self.assertEqual(
            (find_ranks_in(stack, READ_INPUT), find_ranks_in(stack, "solver::write_checkpoint()")), (["1"], [])
        )

        self.assertEqual(find_ranks_in(self.get_stack(job, "--rank", "2-3"), RELAX), ["2-3"])
        everything = self.get_stack(job, "--threads", "--full")
        self.assertEqual(find_ranks_in(everything, "solver::write_checkpoint()"), ["0-3"])
        self.assertEqual(find_ranks_in(everything, "_start"), ["0-3"])
        self.assertRegex(run(FLETCH, "stack", "--local", job.pid).stdout, r"\nrank 1\n  main at mpi_target.cpp:\d+\n")
        self.assertIn("has ranks 0 to 3", run(FLETCH, "stack", "--local", job.pid, "--rank", 4).stderr)

        failure = run(MPI_TARGET, "without-ptrace", FLETCH, "stack", "--local", job.pid, ASAN_OPTIONS="detect_leaks=0")
        self.assertEqual(failure.returncode, 1)
        self.assertIn("ranks 0-3: the system forbids attaching", failure.stderr)
        self.assertEqual(job.release_and_wait(), 0)

    def test_truncates_deep_stack_and_leaves_stopped_rank_stopped(self) -> None:
        job = self.launch_job(2, MPI_TARGET, "deep")
        deep = job.read_pids()[1]
        os.kill(deep, signal.SIGSTOP)
        try:
            wait_until(lambda: get_process_state(deep) == "T")
            text = run(FLETCH, "stack", "--local", job.pid, "--rank", 1).stdout
            self.assertIn("(outer frames left out)", text)
            self.assertGreater(text.count(READ_INPUT), 1000)
            wait_until(lambda: get_process_state(deep) == "T")
        finally:
            os.kill(deep, signal.SIGCONT)
        self.assertEqual(job.release_and_wait(), 0)

    def test_ranks_resume_without_losing_signals_when_tool_is_signaled(self) -> None:
        job = self.launch_job(2, MPI_TARGET, "signals")
        pids = job.read_pids()
        for signal_number in [signal.SIGKILL, signal.SIGINT, signal.SIGTSTP] * 3:
            with subprocess.Popen([FLETCH, "stack", "--local", str(job.pid)], stdout=subprocess.DEVNULL) as tool:
                while get_process_state(pids[1]) != "t" and tool.poll() is None:
                    time.sleep(0.0005)
                tool.send_signal(signal_number)
                wait_until(lambda: all(get_process_state(pid) not in ("t", "T") for pid in pids))
                tool.send_signal(signal.SIGCONT)
        self.assertEqual(job.release_and_wait(), 0)


class OtherNodes(JobTest):
    """The ssh and Slurm stubs run commands on this machine only."""

    def test_reports_remaining_nodes_when_some_fail(self) -> None:
        job = self.launch_job(2, MPI_TARGET)
        ssh = self.write_script(
            "ssh",
            """case $1 in
              hanging) exec sleep 60 ;;
              denied) echo 'Permission denied' >&2; exit 255 ;;
              old) printf '@fletch old {}\\n@fletch old\\n' ;;
              *) printf 'Welcome!'; exec sh -c "$2" ;;
            esac""",
        )
        link = self.make_temp_directory() / "it's $(fletch)"
        link.symlink_to(FLETCH)
        remote_options = [
            "--hosts",
            "good[1-2],hanging,denied,old",
            "--ssh",
            ssh,
            "--remote-fletch",
            link,
            "--timeout",
            1.5,
        ]
        stack = self.poll_until(
            lambda: run_fletch_json("stack", job.pid, *remote_options),
            lambda response: len(response["silent_nodes"]) == 3,
        )
        reasons = {entry["node"]: entry["reason"] for entry in stack["silent_nodes"]}
        self.assertEqual((reasons["hanging"], reasons["denied"]), ("no response within 1.5 s", "Permission denied"))
        self.assertIn("another version", reasons["old"])
        self.assertEqual((find_ranks_in(stack, READ_INPUT), stack["errors"]), (["1"], []))

    def test_a_broken_slurm_does_not_hide_this_node(self) -> None:
        job = self.launch_job(1, MPI_TARGET)
        squeue = self.write_script("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
        result = run(FLETCH, "ps", "--slurm", job.pid, PATH=str(squeue.parent))
        self.assertIn("cannot list your Slurm jobs: Unable to contact", result.stderr)
        self.assertIn(str(job.read_pids()[0]), result.stdout)


class Env(JobTest):
    def test_shows_values_and_warnings(self) -> None:
        response = run_fletch_json("env", DART_HANG_WARN="12", DART_PROFILE="maybe", DART_TRCE='"x"')
        values = {row["name"]: (row["value"], row["set"]) for row in response["settings"]}
        self.assertEqual((values["DART_HANG_WARN"], values["DART_PROFILE"]), (("12", True), ("0", False)))
        self.assertIn("DART_TRCE is not a setting; did you mean DART_TRACE?", response["complaints"])

    def test_prints_a_table(self) -> None:
        self.assertRegex(run(FLETCH, "env", DART_HANG_WARN="12").stdout, r"\nDART_HANG_WARN +12 +300 +seconds")

    def test_the_manual_lists_every_setting(self) -> None:
        manual = (Path(__file__).parents[3] / "docs/settings.md").read_text()
        for row in run_fletch_json("env")["settings"]:
            default = f"`{row['default']}`" if row["default"] else "none"
            self.assertIn(f"| `{row['name']}` | {row['accepts']} | {default} |", manual)
