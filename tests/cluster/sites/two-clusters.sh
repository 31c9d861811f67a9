# Slurm. A second cluster, b, shares the accounts. On the first, partition `urgent` preempts after a grace time.
# shellcheck shell=bash
cat >>/etc/slurm/slurm.conf <<'END'
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
END
sed -E '/^(NodeName=[cg]pu|PartitionName|GresTypes|Preempt)/d; s/^ClusterName=.*/ClusterName=b/; s#/var/spool/slurm#/site/b#
  s#slurmctld.log#b.log#' /etc/slurm/slurm.conf >/site/b.conf
cat >>/site/b.conf <<'END'
SlurmctldPort=6827
NodeName=far1 NodeHostname=login NodeAddr=127.0.0.1 Port=17011
PartitionName=far Nodes=far1 Default=YES
END
partitions "cpu Nodes=cpu1,cpu2 Default=YES GraceTime=100" "urgent Nodes=cpu1,cpu2 PriorityTier=2" "gpu Nodes=gpu1,gpu2"
restart_slurm
install -d -o slurm /site/b /site/b/state
mkdir /site/b-etc && cp /etc/slurm/cgroup.conf /site/b-etc/ && mv /site/b.conf /site/b-etc/slurm.conf
sacctmgr -i add cluster b >/dev/null
sacctmgr -i add account users cluster=b >/dev/null
sacctmgr -i add user alice account=users cluster=b >/dev/null
SLURM_CONF=/site/b-etc/slurm.conf slurmctld
SLURM_CONF=/site/b-etc/slurm.conf slurmd -N far1
retry sh -c 'sinfo -M b -h -t idle -o %N | grep -q far1'
