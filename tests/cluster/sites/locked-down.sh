# Slurm. One SSH session a connection; nodes and partitions are private; the tools work in a login shell only.
# shellcheck shell=bash
echo PrivateData=jobs,nodes,partitions,usage,users >>/etc/slurm/slurm.conf
restart_slurm
restart_sshd <<<'MaxSessions 1'
modules
mkdir -p /site/apps/slurm/bin /site/apps/slurm/etc
cp -a /etc/slurm/. /site/apps/slurm/etc/
for tool in sbatch squeue scancel sacct sacctmgr scontrol sinfo srun sstat; do
  install -m 755 /dev/stdin /site/apps/slurm/bin/$tool <<END
#!/bin/sh
[ -n "\$SLURM_CONF" ] || { echo "$tool: fatal: Could not establish a configuration source" >&2; exit 1; }
exec /site/$tool "\$@"
END
  cp /usr/bin/$tool /site/$tool && mount --bind /dev/null /usr/bin/$tool
done
echo 'module load slurm; export SLURM_CONF=/site/apps/slurm/etc/slurm.conf' >/etc/profile.d/slurm.sh
