# Slurm. Rules that are met only together, and refused in the same words; and a least time.
# shellcheck shell=bash
partitions "main Nodes=cpu1,cpu2 Default=YES" "accel Nodes=gpu1,gpu2"
sacctmgr -i add qos gq >/dev/null
sacctmgr -i modify user alice,bob,carol set qos=normal,gq defaultqos=normal >/dev/null
plugin <<'END'
  if job.time_limit < 10 or job.time_limit == slurm.NO_VAL then return refuse("Not worth our while.") end
  if wants_gpu and (job.qos ~= "gq" or job.partition ~= "accel") then return refuse("See the handbook.") end
END
restart_slurm
