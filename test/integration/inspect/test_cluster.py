"""Runs on the head node of the test Slurm cluster, which has no other jobs."""

import os
import signal
import subprocess
from pathlib import Path

from harness import DART_TARGET, FLETCH, MPI_TARGET, JobTest, Json, find_ranks_in, run, run_fletch_json, wait_until

SSH = Path(__file__).parents[2] / "cluster/ssh"
HOSTS = ["--hosts", "node[1-3]", "--ssh", SSH]
IS_MPICH = os.environ["FLETCH_MPI"] == "mpich"
READ_INPUT = "solver::read_input(int, int)"
OTHER_UID = 54321


def get_placement(job: Json) -> list[tuple[int, str, int]]:
    return [(rank["rank"], rank["host"], rank["pid"]) for rank in job["ranks"]]


class Cluster(JobTest):
    def setUp(self) -> None:
        wait_until(lambda: not run_fletch_json("ps", "--local")["jobs"] and not run("squeue", "-h").stdout)

    def test_ssh(self) -> None:
        job = self.launch_job(4, "--nodes", "2,1,1", DART_TARGET, "straggler")
        (found,) = run_fletch_json("ps", *HOSTS)["jobs"]
        self.assertEqual(
            get_placement(found), list(zip(range(4), ["node1", "node1", "node2", "node3"], job.read_pids()))
        )
        response = self.wait_for_diagnosis("hang", [("0-2", "dart_barrier", "3")], *HOSTS)
        self.assertIn(f"(pid {job.read_pids()[3]} on node3, outside the runtime)", response["waits"][0]["explanation"])

        # A node sees only its own processes, so all other ranks were reported over ssh.
        self.assertIn("ranks 0-1,3 of 4 not seen", run(SSH, "node2", FLETCH, "ps", "--local").stderr)
        self.assertEqual(run(SSH, "node2", FLETCH, "why", "--local", "--interval", 0.1).stdout.count("\nunknown: "), 1)
        self.assertEqual(find_ranks_in(run_fletch_json("stack", *HOSTS), "target::sleep_until_released()"), ["3"])
        self.assertEqual(job.release_and_wait(), 0)

    def test_users_see_only_their_own(self) -> None:
        command = ["sh", "-c", "PMI_RANK=0 PMI_SIZE=1 sleep 60; :"]
        other_process = subprocess.Popen(command, user=OTHER_UID, start_new_session=True)
        self.addCleanup(other_process.wait)
        self.addCleanup(os.killpg, other_process.pid, signal.SIGKILL)
        self.launch_job(1, MPI_TARGET)
        with open(FLETCH, "rb") as program:  # The build directory may be inaccessible to other users.

            def list_as_other_user() -> str:
                own_path = f"/proc/self/fd/{program.fileno()}"
                ps = [own_path, "ps", "--local"]
                quiet = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
                return subprocess.check_output(ps, user=OTHER_UID, pass_fds=[program.fileno()], env=quiet, text=True)

            wait_until(lambda: "sleep" in list_as_other_user())
            self.assertNotIn("target", list_as_other_user())
        self.assertEqual([job["program"] for job in run_fletch_json("ps", "--local")["jobs"]], [Path(MPI_TARGET).name])

    def test_mpirun_in_an_allocation(self) -> None:
        mpirun = [os.environ["MPIEXEC"], "-n", 4]
        variables = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_osc": "sm,pt2pt"}
        variables["OMPI_MCA_hwloc_base_binding_policy"] = "none"
        job = self.start_job(
            ["salloc", "-N2", "--ntasks-per-node=2", *mpirun, DART_TARGET, "straggler"], 4, **variables
        )
        (found,) = run_fletch_json("ps")["jobs"]
        self.assertEqual(
            get_placement(found), list(zip(range(4), ["node1", "node1", "node2", "node2"], job.read_pids()))
        )
        self.wait_for_diagnosis("hang", [("0-2", "dart_barrier", "3")], found["slurm_job"])
        from_a_node = run(SSH, "node1", FLETCH, "stack", "--rank", 3)
        self.assertIn("target::sleep_until_released()", from_a_node.stdout, from_a_node.stderr)
        self.assertEqual(job.release_and_wait(), 0)

    def test_two_steps_and_an_unresponsive_node(self) -> None:
        # Debian's Open MPI cannot start under srun, so there the ranks are plain processes.
        stub = self.write_script("rank", 'echo "ready $SLURM_PROCID $$"; exec sleep 60')
        step = f"srun --overlap -N3 --mpi=pmi2 {MPI_TARGET if IS_MPICH else stub}"
        self.start_job(["salloc", "-N3", "sh", "-c", f"{step} & {step}; wait"], 6)
        self.addCleanup(run, "scancel", "--me")
        first, second = run_fletch_json("ps")["jobs"]
        slurm_job = first["slurm_job"]
        self.assertEqual((first["job"], second["job"]), (f"{slurm_job}.0", f"{slurm_job}.1"))
        for found in first, second:
            self.assertEqual([entry[:2] for entry in get_placement(found)], [(0, "node1"), (1, "node2"), (2, "node3")])
        self.assertIn("2 jobs are running; name one of them", run(FLETCH, "stack").stderr)

        slurmd = (Path(os.environ["FLETCH_CLUSTER_DIR"]) / "node1.slurmd.pid").read_text().strip()
        run(SSH, "node1", "kill", "-STOP", slurmd)
        self.addCleanup(run, SSH, "node1", "kill", "-CONT", slurmd)
        for timeout in 1.5, 5, 15:  # A busy machine makes healthy nodes time out too.
            result = run(SSH, "node3", FLETCH, "stack", second["job"], "--timeout", timeout)
            if "rank 0 of 3" in result.stderr:
                break
        self.assertIn("warning: node1: ", result.stderr)
        self.assertIn("rank 0 of 3 not seen", result.stderr)
        self.assertIn(READ_INPUT if IS_MPICH else "ranks 1-2", result.stdout)
