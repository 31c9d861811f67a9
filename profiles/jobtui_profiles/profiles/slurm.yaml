version: 1
description: Any Slurm cluster, from its login node; no limits are checked
scheduler: slurm
