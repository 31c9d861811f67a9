# shellcheck shell=sh disable=SC2154,SC2034
# The sampler's part for Slurm.

jobtui_node_name() { echo "${SLURMD_NODENAME:-0}"; }

# Slurm's own variables number a node's GPUs as the tools do. CUDA's counts within a cgroup, but alone names a slice.
jobtui_given_gpus() {
  given=${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-}}
  case ${given:+${CUDA_VISIBLE_DEVICES:-}} in
    GPU-* | MIG-*) echo "$CUDA_VISIBLE_DEVICES" ;;
    *) echo "$given" ;;
  esac
}

# Several of a job's nodes may be on one machine.
jobtui_on_this_node() {
  if [ "${SLURM_JOB_NUM_NODES:-1}" = 1 ]; then cat; else xargs -r grep -lszxF "SLURMD_NODENAME=$node"; fi
}

# Has the task prolog start a sampler on each further node, which takes no step of its own. mpirun uses srun too.
jobtui_sample_other_nodes() {
  [ "$JOBTUI_NODES" -gt 1 ] && [ -x "$jobtui_folder/jobtui-prolog.sh" ] || return 0
  export SLURM_TASK_PROLOG="${SLURM_TASK_PROLOG:-$jobtui_folder/jobtui-prolog.sh}"
  export jobtui_first_node="$SLURMD_NODENAME" jobtui_sampled="$jobtui_id $jobtui_gpus"
}

# jobtui_sample_step PID MARK ID [GPUS]: on a further node, while the first task of a step lives. One runs on a node.
jobtui_sample_step() {
  step_pid=$1 step_mark=$2 step_task=$3 jobtui_gpus=${4:-} jobtui_id=$3-$SLURMD_NODENAME
  unset SLURM_JOB_GPUS # those of the first node
  jobtui_find_cgroup
  lock=$jobtui_folder/.jobtui.$3.sampler.$SLURMD_NODENAME
  until (set -C; echo "$$" >"$lock"); do # the sampler of an earlier step may be about to end
    sleep 2 && kill -0 "$step_pid" || return
    ! read -r holder <"$lock" || kill -0 "$holder" || rm -f "$lock"
  done
  # shellcheck disable=SC2317
  jobtui_find_task() { root=$step_pid task=$step_task mark=$step_mark; }
  jobtui_keep_sampling "$step_pid"
  rm -f "$lock"
}
