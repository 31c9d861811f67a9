#!/bin/sh
#SBATCH --ntasks=2 --gpus-per-task=1 --nodes=1 --time=90:30
#SBATCH hetjob
#SBATCH --ntasks=3 --comment "second part"
srun true
