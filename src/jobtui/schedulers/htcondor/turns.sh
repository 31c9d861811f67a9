# shellcheck shell=sh
# DAGMan's scripts for the nodes of steps that have after_each or are named in one. They run in the run's folder.
# A failed node would keep all that comes after it from running, so a followed node never fails. Its mark tells instead.

skip=2 # PRE_SKIP in the DAG

# clear_marks STEP...
clear_marks() { for step; do rm -rf "completed/$step" || return; done; }

# ended STEP TASK STOPS RETURN: for a node that is one task. Workers leave their tasks' marks themselves.
ended() {
  [ "$4" = 0 ] || exit "$3"
  mkdir -p "completed/$1" && true >"completed/$1/$2"
}

# all_completed STEP COUNT: for the node that stands for a whole step.
all_completed() { [ "$(find "completed/$1" -type f | wc -l)" -eq "$2" ]; }

# before_task REQUIRED FOLDER EARLIER TASK
before_task() {
  [ "$1" = - ] || jobtui_exists "completed/$1/$4" || exit "$skip"
  shift
  gather - "$@"
}

# gather REQUIRED FOLDER EARLIER TASK...: fills the folder that takes a job's own rows to its sandbox: the parcels of
# these tasks in the EARLIER steps, which have commas between them, and their marks. A - stands for none.
gather() {
  required=$1 folder=$2 earlier=$(echo "$3" | tr , ' ')
  shift 3
  [ "$folder" != - ] || return 0
  rm -rf "$folder" && mkdir -p "$folder" || return
  [ "$required" = - ] || mkdir -p "$folder/completed/$required" || return
  for task; do
    for step in $earlier; do
      parcel=parcels/jobtui-step.$step/jobtui-parcel.$task.tar
      jobtui_exists "$parcel" || continue
      ln "$parcel" "$folder/$step.$task.tar" 2>/dev/null || cp "$parcel" "$folder/$step.$task.tar" || return
    done
    ! jobtui_exists "completed/$required/$task" || true >"$folder/completed/$required/$task" || return
  done
}

"$@" || exit 70
