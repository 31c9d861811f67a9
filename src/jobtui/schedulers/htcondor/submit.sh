# shellcheck shell=sh
# Submitting a run to HTCondor. Helpers on the access point run submit.sh again: to build, to repeat a run, and
# to send the notice. A helper exits with 70 if it could not do its work.

tool() { "$@"; } # a site's wrappers take the tools' place here
schedd=''        # the one that has the run, unless it is this host's own
may_move=''      # a wrapper may choose another schedd
hold=''          # the line that submits a job as held
all='' is_helper=''

at_schedd() {
  name=$1
  shift
  tool "$name" ${schedd:+-name "$schedd"} "$@"
}

# Reads condor_submit's output, and prints each cluster's number. A wrapper may have put it in words.
clusters_in() {
  tr -d '\r' | sed -En 's/^ *([0-9]+)\.[0-9]+( - [0-9.]+)? *$/\1/p; t
    s/.*submitted to cluster ([0-9]+).*/\1/p; t
    s/^\*\* Proc ([0-9]+)\..*/\1/p' | uniq
}

# queue STEP OFFSET ARGUMENTS...: submits one file. If that fails, it takes back the ones before it.
queue() {
  batch="$1 $2"
  shift 2
  said=$(at_schedd condor_submit -terse "$@" 2>&1)
  status=$?
  [ -z "$said" ] || printf '%s\n' "$said" | grep -Ev '^[0-9]+\.[0-9]+ - [0-9.]+$' >&2
  [ "$status" = 0 ] || give_up
  ids=$(printf '%s\n' "$said" | clusters_in)
  [ -n "$ids" ] || { echo "condor_submit gave no job id, as it does when the queue line matches no file there" >&2 && give_up; }
  [ -z "$may_move" ] || follow "$(echo "$ids" | head -n 1)"
  for id in $ids; do all="$all $id"; done
  for id in $ids; do
    echo "$id $batch" >>"$run/ids" || give_up
  done
}

of_this_run() { echo "substr(JobtuiTasks, 0, $((${#run_id} + 1))) == \"$run_id/\""; }

# follow CLUSTER: finds the schedd that took it. The rest of the run goes there too.
follow() {
  may_move=''
  at_schedd condor_q "$1.0" -format '%v\n' JobtuiTasks 2>/dev/null | grep -qF "$run_id/" && return
  # condor_q -global would pass over a schedd that had no jobs when it last told the collector.
  for place in $(tool condor_status -schedd -format '%v\n' Name 2>/dev/null); do
    if tool condor_q -name "$place" "$1.0" -format '%v\n' JobtuiTasks 2>/dev/null | grep -qF "$run_id/"; then
      schedd=$place
      echo "$place" >"$run/place"
      return
    fi
  done
}

give_up() {
  # shellcheck disable=SC2086
  [ -z "$all" ] || at_schedd condor_rm $all >/dev/null
  [ -n "$is_helper" ] || exit 1
  : >"$run/helper-failed"
  exit 70
}

# quietly COMMAND...: its words are shown only if it fails.
quietly() {
  said=$("$@" 2>&1) || { printf '%s\n' "$said" >&2 && give_up; }
}

# has_jobs [CONDITION]: whether the queue has jobs of this run, or cannot be asked.
has_jobs() {
  jobs=$(at_schedd condor_q -constraint "($(of_this_run) || member(ClusterId, {$(recent_clusters)})) && $1" \
    -format '%v ' ClusterId) || return 0
  [ -n "$jobs" ]
}

recent_clusters() { cut -d' ' -f1 "$run/ids" | tail -n 1000 | paste -sd, -; }

# repeat FIRST EVERY LAST: submits each occurrence once the one before it has ended.
repeat() {
  while :; do
    now=$(date +%s)
    next=$(($1 + (now > $1 ? (now - $1) / $2 + 1 : 1) * $2))
    [ "$next" -le "$3" ] || exit 0
    sleep $((next - now))
    while has_jobs 'JobtuiHelper is undefined'; do sleep $(($2 < 240 ? $2 / 4 + 1 : 60)); done
    [ "$(date +%s)" -le "$3" ] && ! jobtui_exists "$run/cancelled" || exit 0
    sh "$run/submit.sh" again || exit
  done
}

# The queue is asked only when the event log has gone quiet or long after the last time: some sites forbid more.
await_end() {
  # If it is removed along with the run, the run has ended too.
  trap 'sleep 3; has_jobs "JobStatus != 3 && JobtuiHelper =!= \"notice\"" || send_notice; exit' TERM
  while has_jobs 'JobtuiHelper =!= "notice"'; do
    (tool condor_wait -wait 600 "$run/journal/events.log" >/dev/null 2>&1; sleep "${pause:-2}") &
    wait "$!"
    pause=$((${pause:-2} < 40 ? ${pause:-2} * 3 / 2 : 60))
  done
}

# obey ARGUMENTS...: does what a helper was queued for. It returns if the run, or an occurrence, is to be submitted.
obey() {
  [ "$#" = 0 ] || is_helper=1 may_move='' hold=''
  [ ! -s "$run/place" ] || schedd=$(cat "$run/place")
  case ${1:-} in
    repeat) shift && repeat "$@" ;;
    prepare) cd "$run" && prepare_and_submit; exit ;;
    on_a_node) on_a_node "$2" "$3"; exit ;;
    notice) await_end && send_notice; exit ;;
  esac
}
