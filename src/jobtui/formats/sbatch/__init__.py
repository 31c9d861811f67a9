"""Reading sbatch scripts."""
