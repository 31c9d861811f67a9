#!/bin/bash
#SBATCH -J scan --cpus-per-t 4   # two on a line, one of them cut short
#SBATCH -t 1-2 -pgpu
#SBATCH --gres=gpu:a100:2
#SBATCH --mem-per-cpu=500
#SBATCH --array=1-9:2%3
#SBATCH --mail-type=ALL --mail-user=me@example.org
#SBATCH --comment="a # is kept in quotes"
##SBATCH --exclusive
echo "task $SLURM_ARRAY_TASK_ID"
#SBATCH --nodes=2
