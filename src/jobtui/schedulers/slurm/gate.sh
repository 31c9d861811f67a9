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

# with_marks: each line of `followers`, and at its end whether the marks of its parent and of REQUIRED are there.
with_marks() {
  jobtui_refresh "$run/completed"
  (cd "$run" && find completed -type f 2>/dev/null) |
    awk 'FILENAME == "-" { has[$0]; next } { print $0, (("completed/" $5 "/" $4) in has), (("completed/" $6 "/" $4) in has) }' - "$run/followers"
}

# Those whose turn came before they were queued, or while they waited for this gate too.
release_ready() { with_marks | awk '!$7 || $8' | jobtui_release "$helper_id" || :; }

# Slurm keeps no trace of a task that is cancelled while it waits, so the journal is told.
# Where a node may not cancel it, the task finds by itself that it must not run.
cancel_blocked() {
  blocked=$(with_marks | awk -v step="$step" '$5 "" == step "" && $6 != "-" && !$9' | jobtui_follower_jobs | cut -d' ' -f1)
  [ -n "$blocked" ] || return 0
  mkdir -p "$run/journal"
  echo "$blocked" | sed 's/.*/{"id":"&","state":"cancelled","cause":"dependency-failed"}/' >>"$run/journal/gate.$helper_id.jsonl"
  echo "$blocked" | xargs -n 500 | while read -r jobs; do
    # shellcheck disable=SC2086
    tool scancel $jobs </dev/null
  done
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
  if [ -z "$again" ]; then
    [ -z "$has_followers" ] || { cancel_blocked; release_ready; }
    exit "$failed"
  fi
  # shellcheck disable=SC2086
  queue_gate "$all" "$step" "$file" "$stops" "$failed" "$later" "$throttle" "$workers" $again
  hand_over "$id"
  exit 0
}
