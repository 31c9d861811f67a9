# shellcheck shell=sh disable=SC2154
# Building a run's software before its tasks are submitted. A helper on the access point downloads, has a job install,
# and then submits the tasks, so none of them waits in the queue for a file that is not there yet.

# Whether the tasks can be submitted now. If not, the helper is queued in their place.
is_prepared() {
  [ -z "${jobtui_has_built:-}" ] || return 0
  bash "$run/prepare.sh" check >&2 && return
  [ $? = 10 ] && bash "$run/prepare.sh" keep_environment || give_up
  rm -rf "$run/prepared/submitted"
  queue - 0 ${hold:+-append "$hold"} prepare.sub
  return 1
}

# The helper. It is started again after a hold, or a restart of the schedd.
prepare_and_submit() {
  # It dies of the signal, since after an exit code HTCondor 25 waits for minutes before it starts a helper again.
  trap '! jobtui_exists "$run/cancelled" || rm -f "$run/prepared/environment"; trap - TERM; kill "$$"' TERM
  build_all &
  wait "$!"
  set -- $?
  rm -f "$run/prepared/environment"
  [ "$1" = 0 ] || { bash "$run/prepare.sh" fail stopped; exit 70; }
  trap '' TERM
  ! jobtui_exists "$run/cancelled" && mkdir "$run/prepared/submitted" || exit 0
  jobtui_has_built=1 sh "$run/submit.sh" again || exit
  ! jobtui_exists "$run/cancelled" || at_schedd condor_rm -constraint "$(of_this_run) && JobtuiHelper =!= \"notice\""
}

build_all() {
  bash "$run/prepare.sh" fetch && bash "$run/prepare.sh" pack || return
  if bash "$run/prepare.sh" is_ready; then
    bash "$run/prepare.sh" build
  else
    run_job build.sub && bash "$run/prepare.sh" is_ready
  fi
}

# run_job ARGUMENTS...: it reads the event log, and asks nothing of the schedd.
run_job() {
  queue - 0 "$@"
  tool condor_wait "$run/journal/events.log" "$id" >/dev/null
}

# on_a_node NEED FOLDER, for building.sh.
on_a_node() {
  cd "$run" && run_job "need=$1" "work=$2" build-apart.sub
  cat "$run/logs/$id.0.out" "$run/logs/$id.0.err" 2>/dev/null
  return 0
}
