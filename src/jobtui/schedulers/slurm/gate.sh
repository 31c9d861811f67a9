# shellcheck shell=sh disable=SC2154
# The helper that runs after a step and stands for its outcome. The steps after it wait for it to exit with 0.

# The ids of the step's arrays, oldest first.
batches() { awk -v step="$step" '$2 "" == step "" { print $1 }' "$run/ids"; }

# unfinished GROUP TASKS: "INDEX STATE CAUSE [open]" for each of these tasks that did not complete, by `known`.
# TASKS is a range from 0, or a list with commas. A job that nobody has heard of never left the queue by running.
unfinished() {
  printf '%s\n' "$known" | awk -v group="$1" -v tasks="$2" -v step="$step" -v workers="$workers" '
    !workers && $1 == "job" { last[$2] = $3 " " $4 }
    workers && $1 == "task" && $2 "" == step "" { last[group "_" $3] = $4 " " $5 ($6 == "" ? "" : " open") }
    function report(task,   id) {
      id = group "_" task
      if (last[id] !~ /^completed/) print task, (last[id] == "" ? "cancelled -" : last[id])
    }
    END {
      if (tasks ~ /-/) for (n = 0; n <= substr(tasks, 3) + 0; n++) report(n)
      else for (n = 1; n <= split(tasks, listed, ","); n++) report(listed[n])
    }'
}

# lacked_memory GROUP TASK CAUSE. A packed task may have got its worker killed.
# Where memory is policed by polling, or nothing is accounted, only the job's log tells of it.
lacked_memory() {
  [ "$3" != out-of-memory ] || return 0
  for job in "$1_$2" $(holders "$1" "$2"); do
    printf '%s\n' "$known" | grep -qx "job $job failed out-of-memory" && return
    jobtui_refresh "$run/logs/$job.err" "$PWD/slurm-$job.out"
    tail -n 50 "$run/logs/$job.err" "slurm-$job.out" 2>/dev/null |
      grep -aEiq 'oom.kill|exceeded (job|step) memory limit|exceeded memory limit' && return
  done
  return 1
}

# judge GROUP TASKS: sets `short` to the tasks that are to run again with more memory; notes any other failure.
judge() {
  short=''
  for record in $(unfinished "$1" "$2" | cut -d' ' -f1-3 | tr ' ' :); do
    task=${record%%:*}
    if [ -n "$memory" ] && lacked_memory "$1" "$task" "${record##*:}"; then
      short=${short:+$short,}$task
    else
      failed=1
      case $record in *:cancelled:*) ;; *) halts=$stops ;; esac
    fi
  done
}

# retry GROUP OFFSET: submits the tasks in `short` with more memory.
retry() {
  if [ "$workers" = 0 ]; then
    queue "$step" "$2" "--$memory_option=$memory" "--array=$short$throttle" "$run/$file" "$2"
    again="$again $id:$2:$short"
  else
    retry_packed "$1" "$(echo "$short" | tr , ' ')" "$workers" "--$memory_option=$memory"
    again="$again $1:0:$short"
  fi
}

# Cancels all but this helper, a series' next occurrence, and the notice.
stop_run() {
  # shellcheck disable=SC2046
  tool scancel $(grep -Ev ' (- 1|-notice 0)$' "$run/ids" | cut -d' ' -f1 | grep -vx "$helper_id") 2>&1 |
    grep -Ev 'already (finished|completing|completed)|Invalid job id' >&2 && give_up
  exit 1
}

# gate STEP FILE STOPS FAILED "MEMORY..." THROTTLE WORKERS GROUP:OFFSET:TASKS...
gate() {
  step=$1 file=$2 stops=$3 failed=$4 memory=${5%% *} throttle=$6 workers=$7 again='' halts=0
  case $5 in *' '*) later=${5#* } ;; *) later='' ;; esac
  known=$(outcomes "$(batches | paste -sd, -)") || give_up
  if replace_crew "${8%%:*}" "${8##*:}" "$workers"; then
    queue_gate "$all" "$@"
    [ ! -e "$run/packs/${8%%:*}/spare-gate" ] || spare_gate "${8%%:*}" "$id"
    hand_over "$id"
    exit 0
  fi
  shift 7
  for tried; do
    group=${tried%%:*}
    judge "$group" "${tried##*:}"
    [ -z "$short" ] || retry "$group" "$(echo "$tried" | cut -d: -f2)"
  done
  [ "$halts" = 0 ] || stop_run
  [ -n "$again" ] || exit "$failed"
  # shellcheck disable=SC2086
  queue_gate "$all" "$step" "$file" "$stops" "$failed" "$later" "$throttle" "$workers" $again
  hand_over "$id"
  exit 0
}
