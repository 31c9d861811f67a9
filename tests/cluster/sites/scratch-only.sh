# Slurm. Compute nodes do not mount /home; there is no default partition; 64 jobs may be queued.
# shellcheck shell=bash
partitions "standard Nodes=cpu1,cpu2 MaxTime=1-00:00:00" "gpu Nodes=gpu1,gpu2 MaxTime=1-00:00:00"
most_queued 64
# shellcheck disable=SC2016
echo 'export SCRATCH=/scratch/$USER' >/etc/profile.d/scratch.sh
restart_slurm 'mount -t tmpfs -o ro,mode=755 none /home'
