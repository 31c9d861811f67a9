# Slurm. Nodes are given whole, so memory and GPUs are not asked for; few jobs may be queued; only login nodes submit.
# shellcheck shell=bash
sed -i 's/ Gres=.*//' /etc/slurm/slurm.conf && : >/etc/slurm/gres.conf
partitions "normal Nodes=cpu1,cpu2 Default=YES MaxTime=2-00:00:00" "gpu-a100 Nodes=gpu1 MaxTime=2-00:00:00" "gpu-rtx Nodes=gpu2 MaxTime=2-00:00:00"
most_queued 20
plugin <<'END'
  if job.min_mem_per_node or job.min_mem_per_cpu then return refuse("Memory requests are not supported: a job has all of its nodes' memory.") end
  if wants_gpu then return refuse("GPUs are not requested here: choose a GPU queue.") end
  if job.min_nodes == slurm.NO_VAL then return refuse("Please give a node count (-N).") end
  if not has_time then return refuse("Please give a run time (-t).") end
END
# The site's filter talks on stdout, whether it accepts or refuses.
cp /usr/bin/sbatch /site/sbatch
install -m 755 /dev/stdin /site/filter <<'END'
#!/bin/sh
printf '%s\n' '' '------ Welcome to cluster 3 ------' '--> Checking your allocation 20481...OK'
exec /site/sbatch "$@" 2>&1
END
printf '#!/bin/sh\necho "NOTIFICATION: sbatch is not available on compute nodes."\n' | install -m 755 /dev/stdin /site/no-sbatch
mount --bind /site/filter /usr/bin/sbatch
restart_slurm 'mount --bind /site/no-sbatch /usr/bin/sbatch'
