# Slurm. Another mix of rules, in words that name nothing: a partition, a feature and a QoS are required,
# shellcheck shell=bash
# memory is taken by the CPU only, and a GPU request must name its type.
sed -i 's/Port=1700[12]$/& Features=zen4/; s/Features=\(a100\|rtx8000\)/Features=zen4,\1/' /etc/slurm/slurm.conf
partitions "birch Nodes=cpu1,cpu2 MaxTime=1-00:00:00" "oak Nodes=gpu1,gpu2 MaxTime=1-00:00:00"
sacctmgr -i add qos plain >/dev/null
sacctmgr -i modify user alice,bob,carol set qos=normal,plain defaultqos=normal >/dev/null
echo AccountingStorageEnforce=associations,limits,qos >>/etc/slurm/slurm.conf
plugin <<'END'
  if not job.partition then return refuse("Regel 1 verletzt.") end
  if not (job.features or ""):find("zen4") then return refuse("Zweite Regel verletzt.") end
  if job.qos ~= "plain" then return refuse("Dritte Regel verletzt.") end
  if job.min_mem_per_node then return refuse("Vierte Regel verletzt.") end
  if wants_gpu and not tres:find("gpu:%a") then return refuse("Letzte Regel verletzt.") end
END
restart_slurm
