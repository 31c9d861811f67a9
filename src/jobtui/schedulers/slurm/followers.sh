# shellcheck shell=sh
# Letting single tasks of an after_each step start, for a task that has ended and for submit.sh.
# Such a step is queued to wait for the gate after its parent, and that wait is taken from each task as its turn comes.
# Slurm's own aftercorr knows nothing of packed tasks or of memory retries, looks at only a few waiting tasks at a
# time, and judges a task by the whole array once its parent's record has been purged.
#   followers   STEP OFFSET ARRAY-INDEX TASK PARENT REQUIRED WAITS for each such task. REQUIRED is the step whose mark
#               it needs, or -. WAITS is 0 if its parent's task completed in an earlier run.
#   gates       ID STEP for each gate

# Turns lines of `followers` into JOB TASK PARENT REQUIRED.
jobtui_follower_jobs() {
  awk 'FILENAME == ARGV[1] { array[$2 " " $3] = $1; next }
    ($1 " " $2) in array { print array[$1 " " $2] "_" $3, $4, $5, $6 }' "$JOBTUI_RUN/ids" -
}

# Reads lines of JOB DEPENDENCIES. Tasks of one array that get the same share a call.
jobtui_set_dependencies() {
  awk '
    function put(key,   part) { split(key, part, " "); print part[1] "_[" tasks[key] "]", part[2]; delete tasks[key] }
    split($1, id, "_") == 1 { print; next }
    { key = id[1] " " $2; list = (key in tasks) ? tasks[key] "," : ""; tasks[key] = list id[2] }
    length(tasks[key]) > 2000 { put(key) }
    END { for (key in tasks) keys[++count] = key; while (count) put(keys[count--]) }' |
    while read -r job waits; do jobtui_tool scontrol update JobId="$job" Dependency="$waits" </dev/null || exit; done
}

# jobtui_release [GATE]: the jobs of these lines of `followers` no longer wait for their parent's step.
# One that waits for another gate too is left to that gate, which may be about to change its dependencies.
jobtui_release() (
  jobs=$(jobtui_follower_jobs) && [ -n "$jobs" ] || exit 0
  arrays=$(echo "$jobs" | cut -d_ -f1 | sort -u | paste -sd, -)
  {
    sed 's/^/gate /' "$JOBTUI_RUN/gates"
    echo "$jobs" | sed 's/^/job /'
    jobtui_tool squeue --noheader --array --states=PENDING --jobs="$arrays" --format='waits %i %E' |
      sed 's/(unfulfilled)//g; s/_\*//g'
  } | awk -v own_gate="${1:-}" '
    $1 == "gate" { step_of[$2] = $3 }
    $1 == "job" { parent[$2] = $4 }
    $1 == "waits" && $2 in parent && $3 !~ /\(/ {
      rest = ""; is_freed = 0
      for (n = split($3, each, ","); n > 0; n--) {
        split(each[n], part, ":")
        if (part[1] == "afterany" && part[2] in step_of && step_of[part[2]] "" == parent[$2] "") is_freed = 1
        else if (part[2] in step_of && part[2] != own_gate) next
        else rest = each[n] (rest == "" ? "" : "," rest)
      }
      if (is_freed) print $2, rest
    }' | jobtui_set_dependencies
) >/dev/null 2>&1
