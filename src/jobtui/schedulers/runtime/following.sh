# shellcheck shell=sh
# A task's place in its row, where steps have after_each. A task that others follow leaves the mark
# completed/STEP/INDEX, and a follower runs only if it finds the mark that it requires.

jobtui_is_followed=
jobtui_may_fail=     # its followers run all the same
jobtui_required=     # the step whose mark a task needs
jobtui_exempt=       # the tasks that need none, since their rows got that far in an earlier run

# What a scheduler's part may override. It lets this task's followers start before the step has ended.
jobtui_release_followers() { :; }

jobtui_is_blocked() {
  [ -n "$jobtui_required" ] || return 1
  case " $jobtui_exempt " in *" $JOBTUI_INDEX "*) return 1 ;; esac
  ! jobtui_exists "$JOBTUI_RUN/completed/$jobtui_required/$JOBTUI_INDEX"
}

# Once the task's files are where its followers look for them.
jobtui_mark_completion() {
  [ -n "$jobtui_is_followed" ] && [ "$jobtui_status$jobtui_cause${jobtui_ending:-}" = 0 ] || return 0
  [ -n "$jobtui_workers" ] || [ -z "$jobtui_stopped" ] || return 0 # a worker may be stopped between two tasks
  set -- "$JOBTUI_RUN/completed/$jobtui_step"
  { [ -d "$1" ] || mkdir -p "$1"; } && true >"$1/$JOBTUI_INDEX" || jobtui_cause=outputs-not-kept
}

# Only where no further try can come. The rest is left to whatever runs after the step.
jobtui_hand_on_row() {
  [ -n "$jobtui_is_followed" ] || return 0
  if ! jobtui_has_completed; then
    [ -n "$jobtui_may_fail" ] && [ "$jobtui_cause" != dependency-failed ] || return 0
    [ -z "$jobtui_stopped${jobtui_ending:-}$jobtui_memory_pattern" ] || return 0
  fi
  jobtui_release_followers
}
