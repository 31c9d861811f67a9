# shellcheck shell=sh
# Inside an allocation, its variables would leak into new jobs. What the site or the user set is kept.
[ -z "${SLURM_JOB_ID:-}" ] || for name in $(env | sed -n 's/^\(SLURM_[A-Za-z0-9_]*\)=.*/\1/p'); do
  case $name in SLURM_CONF* | SLURM_JWT | SLURM_CLUSTERS | SLURM_MPI_TYPE | SLURM_UMASK | SLURM_HINT) ;; *) unset "$name" ;; esac
done
# These would change what a query shows, or which jobs a cancel reaches.
for name in $(env | sed -En 's/^((SQUEUE|SACCT|SINFO|SCANCEL)_[A-Za-z0-9_]*)=.*/\1/p'); do unset "$name"; done
