"""Reading shell scripts with directives: sbatch, PBS and LSF."""
