# shellcheck shell=sh
# The runtime's part for this machine.

jobtui_is_lone= # it is no array, so its id has no index
# shellcheck disable=SC2034
jobtui_counting=pss

# The arguments are the task's position, its group, and the number of this start.
jobtui_identify() {
  jobtui_position=${1:-0} JOBTUI_JOB=${2:-local} jobtui_start=${3:-1}
  jobtui_id=${JOBTUI_JOB}_$jobtui_position
  [ -z "$jobtui_is_lone" ] || jobtui_id=$JOBTUI_JOB
  if [ -n "$jobtui_workers" ]; then
    jobtui_stops_all= # the runner signals the worker's process group, and each task has its own
    mkdir -p "$JOBTUI_RUN/packs/$jobtui_group/pids" && echo "$$" >"$JOBTUI_RUN/packs/$jobtui_group/pids/$jobtui_id"
  fi
}

jobtui_queue_again() { exit 75; }

jobtui_live_workers() (
  cd "$jobtui_pack/pids" || exit
  for worker in *; do
    ! kill -0 "$(cat "$worker")" 2>/dev/null || echo "$worker"
  done
)
