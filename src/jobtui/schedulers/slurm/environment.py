"""The variables that Slurm's tools must not see."""

from jobtui.schedulers.runtime import shell_file

CLEAR_ENVIRONMENT = shell_file("slurm/environment.sh").rstrip()
