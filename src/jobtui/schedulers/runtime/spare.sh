# shellcheck shell=sh
# The copy that a worker hands from task to task, tasks/STEP/.spare.WORKER.START. Beside `project` and `given` it has:
#   stamp    written when the copy was last found to be as it was given
#   holder   the index of the task that is using it, or an empty line

jobtui_spare=
jobtui_stamp_tells='' # whatever the present task changes is newer than the stamp

# A follower's tasks are each given other files, so none can use another's copy.
jobtui_name_of_spare() {
  [ -n "$jobtui_own_row" ] || jobtui_spare=${jobtui_workers:+${jobtui_own%/*}/.spare.$jobtui_id.$jobtui_start}
}

# It fails if the task needs another folder. Renaming the copy takes longer than a short task, so that waits until
# the task has changed it, unless something else looks for the folder by the task's index.
jobtui_use_spare() {
  jobtui_stamp_tells=
  [ -n "$jobtui_spare" ] && [ ! -e "$jobtui_own" ] && echo "$JOBTUI_INDEX" 1<>"$jobtui_spare/holder" || return 1
  # shellcheck disable=SC3013
  [ ! "$jobtui_spare/holder" -nt "$jobtui_spare/stamp" ] || jobtui_stamp_tells=1 # a file's clock moves in steps
  if [ -n "${BASH_VERSION:-}" ] && [ -z "$jobtui_script$jobtui_has_metric_files$jobtui_is_waited_for" ]; then
    jobtui_own=$jobtui_spare JOBTUI_PROJECT=$jobtui_spare/project
  else
    mv "$jobtui_spare" "$jobtui_own" && jobtui_spare=
  fi
}

# It fails unless the task has completed without changing anything.
jobtui_hand_back_spare() {
  set -- "$jobtui_own"/*
  [ -n "$jobtui_stamp_tells" ] && [ $# = 4 ] && jobtui_has_completed || return 1
  jobtui_found=$(PATH=$jobtui_path; exec find "$JOBTUI_PROJECT" -cnewer "$jobtui_own/stamp" 2>&1) && [ -z "$jobtui_found" ] ||
    return 1
  jobtui_name_of_spare
  echo 1<>"$jobtui_own/holder" && { [ "$jobtui_own" = "$jobtui_spare" ] || mv "$jobtui_own" "$jobtui_spare"; }
}

# In the task's folder, once what the task wrote is out of `project`.
jobtui_make_spare() { mkdir "$jobtui_spare" && jobtui_move_to "$jobtui_spare" given project && echo >"$jobtui_spare/stamp"; }

jobtui_drop_spare() {
  [ -z "$jobtui_spare" ] || { rm -f "$jobtui_spare/holder" "$jobtui_spare/given"; rm -rf "$jobtui_spare"; }
  jobtui_spare=
}

# jobtui_give_to_holder SPARE [INDEX]: it becomes the folder of the task that holds it, if that is the one with INDEX.
jobtui_give_to_holder() {
  { read -r jobtui_holder <"$1/holder"; } 2>/dev/null || return 0
  [ "$jobtui_holder" = "${2:-$jobtui_holder}" ] && [ ! -e "${1%/*}/$jobtui_holder" ] || return 0
  [ ! -d "$1/project" ] || jobtui_loosen_links "$1/project" "$1/project" "$(cd "$1" && pwd -P)/project" 2>/dev/null
  mv "$1" "${1%/*}/$jobtui_holder"
}

# jobtui_recover_spares [INDEX]: those of workers that were killed.
jobtui_recover_spares() {
  for jobtui_other in "$JOBTUI_RUN/tasks/${jobtui_step:-job}"/.spare.*; do
    jobtui_give_to_holder "$jobtui_other" "${1:-}" || return
  done
}
