# shellcheck shell=sh disable=SC2154
# The job that builds a run's software. It is queued for later, and the login node brings it forward once the
# downloads are done. If that process is killed, the job starts all the same, and downloads or tells why it cannot.

build='' # its id, where one is needed

# queue_build FILES: the ways to ask for it. A helper's own processes end with it, so it leaves all to the job.
queue_build() {
  bash "$run/prepare.sh" check >&2 && return
  [ $? = 10 ] || give_up
  usual_files=$helper_files helper_files=$1
  if [ -n "$helper_id" ]; then queue_helper - 0 '' build; else queue_helper - 0 --begin=now+30minutes build; fi
  build=$id helper_files=$usual_files
}

start_fetching() {
  [ -n "$build" ] && [ -z "$helper_id" ] || return 0
  # shellcheck disable=SC2046
  $(command -v setsid) bash "$run/submit.sh" fetch "$build" </dev/null >/dev/null 2>>"$run/logs/build.out" &
}

# fetch_for JOB. What waits for a cancelled job is cancelled too.
fetch_for() {
  [ ! -s "$run/place" ] || { SLURM_CLUSTERS=$(cat "$run/place") && export SLURM_CLUSTERS; }
  if bash "$run/prepare.sh" fetch; then
    tool scontrol update JobId="$1" StartTime=now
  else
    tool scancel "$1"
  fi
}
