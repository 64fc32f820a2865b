#!/bin/bash
# Runs a DART program under Slurm:
#
#   sbatch examples/job.sbatch build/examples/teams_demo
#
#SBATCH --job-name=fletch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10

# --mpi must suit the MPI: pmi2 for MPICH, pmix for Open MPI. Without --kill-on-bad-exit, the other units would wait for
# a dead one until the time limit.
srun --mpi=pmi2 --kill-on-bad-exit "$@"
