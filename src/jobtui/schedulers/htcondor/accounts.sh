# shellcheck shell=sh disable=SC2154
# What HTCondor says of ended jobs, as the reports of runtime/outcome.sh. parse.py, events.py and causes.py read it the
# same way. Both records first become lines of CLUSTER PROCESS RUN/STEP/OFFSET STARTED ENDED EXIT [WHY-IT-WAS-REMOVED],
# where EXIT is a code, `undefined` for a signal, or `removed`.

# A job that was removed after it had exited, as DAGMan's last nodes may be, keeps its exit code.
ends_in_history() {
  first=$(head -n 1 "$run/ids" | cut -d' ' -f1)
  at_schedd condor_history -constraint "$(of_this_run) && ClusterId >= $first" \
    -since "EnteredCurrentStatus < ${created:-0} - 86400" -format '%v ' ClusterId -format '%v ' ProcId \
    -format '%v ' JobtuiTasks -format '%v ' JobCurrentStartDate -format '%v ' EnteredCurrentStatus \
    -format '%v ' 'ifThenElse(JobStatus == 4 || TerminationPending =?= true, ExitCode, "removed")' -format '%v\n' RemoveReason
}

# Its times are local text, so they are left out. A job that has not started has 0 for its start.
ends_in_event_log() {
  awk '
    FILENAME == ARGV[1] { tag[$1] = "run/" $2 "/" $3; next }
    /^[0-9]+ \(/ { event = $1; split($2, id, /[(.]/); cluster = id[2] + 0; job = cluster " " (id[3] + 0); next }
    event == "000" && sub(/.*(DAG Node: |DAGNodeName = ")/, "") { sub(/".*/, ""); match($0, /_[0-9]+$/)
      tag[cluster] = "run/" substr($0, 1, RSTART - 1) "/" substr($0, RSTART + 1)
    }
    event == "001" || event == "014" { has_started[job] = 1 }
    job in has_ended || !(cluster in tag) || !/^\t/ || (event != "005" && event != "009") { next }
    {
      has_ended[job] = 1
      print job, tag[cluster], (job in has_started ? "-" : 0), "-", (event == "009" ? "removed" $0 : /return value/ ? $NF + 0 : "undefined")
    }' "$run/ids" "$run/journal/events.log"
}

# A busy pool's history forgets a long run's first jobs, and a job with a `log` of its own is not in the event log.
accounts() {
  { ends_in_history; ends_in_event_log; } | sort -n | awk '
    function number(text) { return text ~ /^[1-9][0-9]*$/ ? text : "-" }
    function was_too_late(   last) {
      if (!match($0, /JobStatus == 1 && time\(\) > [0-9]+/)) return 0
      last = substr($0, RSTART, RLENGTH); sub(/.* /, "", last)
      return $5 == "-" ? $4 == "0" : $5 + 0 > last + 0
    }
    function is_by_request() {
      if (NF == 6 || $7 == "undefined" || $7 == "DAG" || was_too_late()) return 1
      return /\(by user [^)]*\)|via condor_rm|OtherJobRemoveRequirements|Python-initiated/
    }
    {
      split($3, tag, "/")
      print "batch", $1, tag[2], tag[3]
      state = $6 == "0" ? "completed" : $6 == "removed" && is_by_request() ? "cancelled" : "failed"
      print "said", $1 "_" $2, state, ($6 == "1" ? "exit-1" : "-"), number($4), number($5), "-"
    }'
}
