# Slurm. A plugin picks the partition; an account and a time are required; GPUs come in slices and sizes; modules.
# shellcheck shell=bash
sed -i 's/Gres=gpu:a100:2,gpu:v100:2 Features=a100,v100/Gres=gpu:h100:2,gpu:nvidia_h100_80gb_hbm3_1g.10gb:2/
  s/Gres=gpu:rtx8000:4,gpu:mi50:2 Features=rtx8000,mi50/Gres=gpu:a100:6 Features=gpu80/' /etc/slurm/slurm.conf
sed -i 's/Type=a100/Type=h100/; s/Type=v100/Type=nvidia_h100_80gb_hbm3_1g.10gb/; s/Type=\(rtx8000\|mi50\)/Type=a100/' /etc/slurm/gres.conf
partitions "cpubase_b1 Nodes=cpu1,cpu2 MaxTime=03:00:00" "cpubase_b2 Nodes=cpu1,cpu2 MaxTime=7-00:00:00" \
  "gpubase_b1 Nodes=gpu1,gpu2 MaxTime=03:00:00" "gpubase_b2 Nodes=gpu1,gpu2 MaxTime=7-00:00:00"
plugin <<'END'
  if job.partition then return refuse("Do not name a partition: the scheduler chooses one.") end
  if not job.account then return refuse("You must name the account to charge, with --account.") end
  if not has_time then return refuse("You must give a time limit.") end
  job.partition = (wants_gpu and "gpubase" or "cpubase") .. (job.time_limit <= 180 and "_b1" or "_b2")
END
modules
restart_slurm
