# shellcheck shell=sh
# What Slurm says of jobs, as the reports of runtime/outcome.sh. parse.py and accounting.py read it the same way.

# A job has failed for its memory if one of its steps has. sacct folds tasks that never started into one row.
accounts() {
  (
    export SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0
    tool sacct -nP --jobs="$1" --format=JobID,State,ExitCode,Start,End,Partition,JobName |
      grep -v '||allocation$' | cut -d '|' -f 1-5 # without the placeholders that accounting.py describes
    tool squeue --noheader --array --states=all --jobs="$1" --Format='JobArrayID:0|,State:0|,exit_code:0|,StartTime:0|,EndTime:0|,RestartCnt:0'
  ) 2>/dev/null | awk -F '|' '
    function number(text) { return text ~ /^[0-9]+$/ ? text : "-" }
    function report(id) { print "said", id, state, cause, started, ended, restart }
    function report_each(group, ranges,   each, n, range, position) {
      for (n = split(ranges, each, ","); n > 0; n--) {
        split(each[n], range, /[-:]/)
        for (position = range[1] + 0; position <= (2 in range ? range[2] : range[1]) + 0; position += (3 in range ? range[3] : 1))
          report(group "_" position)
      }
    }
    $1 ~ /\./ { if (index($1, id ".") == 1 && state == "failed" && $2 ~ /^OUT_OF_ME/) { cause = "out-of-memory"; report(id) } next }
    {
      id = $1; started = number($4); ended = number($5); restart = number($6)
      state = $2 == "COMPLETED" ? "completed" : $2 ~ /^(CANCELLED|REVOKED)/ ? "cancelled" : "running"
      if ($2 ~ /FAIL|TIMEOUT|OUT_OF_MEMORY|DEADLINE|PREEMPTED/) state = "failed"
      cause = $2 == "OUT_OF_MEMORY" ? "out-of-memory" : $2 == "PREEMPTED" ? "preempted" : $2 ~ /TIMEOUT|_FAIL/ ? "stopped" : "-"
      if (state == "running") ended = "-"
      if (split(id, part, /_\[|[]%]/) > 1) report_each(part[1], part[2]); else report(id)
    }'
}
