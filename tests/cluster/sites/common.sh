# Runs as root inside the test cluster, before a site's script. Changes land on mounts, so a restart undoes them.
# shellcheck shell=bash
set -euo pipefail
[[ ! -e /site/etc ]] || { echo "restart the cluster first: it is already a site" >&2; exit 1; }
mkdir -p /site /scratch && mount -t tmpfs -o mode=755 site /site && mount -t tmpfs -o mode=755 scratch /scratch
cp -a /etc /site/etc && mount --bind /site/etc /etc
for user in alice bob carol; do install -d -o $user -g $user -m 750 /scratch/$user; done

retry() { for _ in $(seq 100); do "$@" >/dev/null 2>&1 && return; sleep 0.3; done; "$@"; }
end() { local pid; pid=$(cat "$1"); kill "$pid"; while [[ -e /proc/$pid && $(cut -d' ' -f3 "/proc/$pid/stat") != Z ]]; do sleep 0.1; done; }

# Lua on stdin is the body of the site's job_submit plugin; `job` is the request.
plugin() {
  cat >/etc/slurm/job_submit.lua <<END
function refuse(why) slurm.log_user("%s", why); return slurm.ERROR end
function slurm_job_modify() return slurm.SUCCESS end
function slurm_job_submit(job)
  local tres = (job.tres_per_node or "") .. (job.tres_per_job or "") .. (job.tres_per_task or "")
  local wants_gpu, has_time = tres:find("gpu") ~= nil, job.time_limit ~= slurm.NO_VAL
$(cat)
  return slurm.SUCCESS
end
END
  echo JobSubmitPlugins=lua >>/etc/slurm/slurm.conf
}
partitions() { sed -i /^PartitionName=/d /etc/slurm/slurm.conf; printf 'PartitionName=%s\n' "$@" >>/etc/slurm/slurm.conf; }
most_queued() {
  echo AccountingStorageEnforce=associations,limits >>/etc/slurm/slurm.conf
  sacctmgr -i modify user alice,bob,carol set MaxSubmitJobs="$1" >/dev/null
}

# An argument is shell text that changes what the compute nodes, and only they, see of the file system.
restart_slurm() {
  for name in slurmctld cpu1 cpu2 gpu1 gpu2; do end /var/spool/slurm/$name.pid 2>/dev/null; done
  slurmctld -c
  unshare --mount sh -ec "${1:-:}; for node in cpu1 cpu2 gpu1 gpu2; do slurmd -N \$node; done"
    # shellcheck disable=SC2016
  retry sh -c '[ "$(sinfo -h -N -t idle -o %N | sort -u | wc -l)" = 4 ]'
}

# Settings on stdin are added to the pool's.
restart_condor() {
  cat >/etc/condor/config.d/90-site.config
  local before; before=$(condor_status -af DaemonStartTime | head -n 1)
  sleep 1; condor_restart -fast >/dev/null
  retry sh -c "condor_q -allusers && condor_status -af DaemonStartTime | grep -vx $before"
}

restart_sshd() { cat >/etc/ssh/sshd_config.d/00-site.conf; kill -HUP "$(cat /run/sshd.pid)"; sleep 1; }

# `module load NAME` puts /site/apps/NAME/bin on PATH, and `module -t avail` lists the names.
# As at many sites, only a login shell defines it.
modules() {
  mkdir -p /site/apps/solver/bin
  printf '#!/bin/sh\necho solver 1.0\n' | install -m 755 /dev/stdin /site/apps/solver/bin/solver
  cat >/etc/profile.d/modules.sh <<'END'
umask 027
module() {
  [ "$*" != "-t avail" ] || { echo /site/apps: && ls /site/apps && return; } >&2
  [ "$1" = load ] && [ -d "/site/apps/$2" ] && export PATH="/site/apps/$2/bin:$PATH"
}
[ -z "$BASH" ] || export -f module
END
}
