# shellcheck shell=sh
# The runtime's part for HTCondor.

jobtui_stops_all=
[ -n "${HOME:-}" ] || HOME=~ # a job starts with almost no environment
export PATH HOME
[ -d "${TMPDIR:-/}" ] || TMPDIR=${_CONDOR_SCRATCH_DIR:-/tmp} # it may name a folder that a container lacks

jobtui_job_attribute() { [ ! -r "${_CONDOR_JOB_AD:-}" ] || sed -n "s/^$1 = //p" "$_CONDOR_JOB_AD"; }

jobtui_is_job_cgroup() { case $1 in *condor*slot*) ;; *) return 1 ;; esac; }

# A worker is held and released after a kill in its cgroup. The argument is its count of holds at its start before this one.
jobtui_was_held_for_memory() {
  [ "${jobtui_holds:-0}" = $((${1:-0} + 1)) ] && [ "$(jobtui_job_attribute LastHoldReasonCode)" = 34 ] &&
    jobtui_job_attribute LastHoldReason | grep -qi memory
}

# The arguments are the job's number in its cluster, the position of the cluster's first task, and the cluster.
# A job that may not see its ad also gets its counts of starts and of completions.
jobtui_identify() {
  jobtui_position=$(($1 + $2)) JOBTUI_JOB=$3 jobtui_id=$3.$1 jobtui_job_id=$3.$1
  jobtui_start=${4:-$(jobtui_job_attribute NumJobStarts)}
  jobtui_start=$((${jobtui_start:-0} + 1))
  if [ -z "$jobtui_checkpoint_signal$jobtui_workers" ]; then # then HTCondor itself retries
    JOBTUI_ATTEMPT=${5:-$(jobtui_job_attribute NumJobCompletions)}
    JOBTUI_ATTEMPT=$((${JOBTUI_ATTEMPT:-0} + 1))
  fi
  [ -z "$jobtui_workers" ] || jobtui_holds=$(jobtui_job_attribute NumHolds)
  [ "$JOBTUI_NODES" = 1 ] || jobtui_find_nodes
}

# An eviction and a removal look alike. A cleanup too many could destroy a checkpoint, so both count as the former.
jobtui_is_preempted() { [ -n "$jobtui_stopped" ]; }

# The submit file holds a job by its exit code, so only a lack of memory or time may give those codes.
jobtui_reword_exit() {
  case $jobtui_exit:$jobtui_cause in
    *:out-of-memory) [ -z "$jobtui_memory_pattern" ] || jobtui_exit=137 ;;
    *:timeout) jobtui_exit=$jobtui_late_code ;;
    137:*) [ -z "$jobtui_memory_pattern" ] || jobtui_exit=1 ;;
    "$jobtui_late_code":*) [ -z "$jobtui_minds_limit" ] || [ -n "$jobtui_continues" ] || jobtui_exit=1 ;;
  esac
}

# The submit file has HTCondor queue a worker again when it exits so.
jobtui_queue_again() {
  jobtui_end
  exit 75
}

# Where nodes share files, inputs are linked; else HTCondor has brought them.
jobtui_fetch() { [ "$PWD" = "${_CONDOR_SCRATCH_DIR:-}" ] || jobtui_stage "$@"; }

# Pools name GPUs by the start of their UUIDs, and older ones as CUDA0, CUDA1 and so on.
jobtui_given_gpus() {
  [ -z "${_CONDOR_AssignedGPUs:-}" ] || echo "$_CONDOR_AssignedGPUs" | sed -E 's/(CUDA|OCL|HIP)([0-9])/\2/g; s/ //g'
}
