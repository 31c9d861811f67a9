# Slurm. Each job names a feature. Users name QoS `debug` or `regular`, which a plugin turns into the ones sacctmgr lists.
# shellcheck shell=bash
sed -i 's/Port=1700[12]$/& Features=cpu/; s/Features=\(a100\|rtx8000\)/Features=gpu,\1/' /etc/slurm/slurm.conf
sacctmgr -i add qos debug_0 MaxWall=00:30:00 >/dev/null
sacctmgr -i add qos regular_1 MaxWall=2-00:00:00 >/dev/null
sacctmgr -i modify user alice,bob,carol set qos=debug_0,regular_1 defaultqos=debug_0 >/dev/null
sacctmgr -i modify qos debug_0,regular_1 set flags=DenyOnLimit >/dev/null
echo AccountingStorageEnforce=associations,limits,qos >>/etc/slurm/slurm.conf
plugin <<'END'
  local features = "," .. (job.features or ""):gsub("[&|]", ",") .. ","
  local kind = features:match(",(cpu),") or features:match(",(gpu),")
  if not kind then return refuse("No architecture was given: add -C cpu or -C gpu.") end
  local qos = ({debug = "debug_0", regular = "regular_1"})[job.qos or "debug"]
  if not qos then return refuse("The request matches no policy: use QoS debug or regular.") end
  job.qos, job.partition = qos, kind
END
restart_slurm
