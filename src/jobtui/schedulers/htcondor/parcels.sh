# shellcheck shell=sh
# Packs what a new run's nodes need of its folder. It works there, with the functions of the runtime's files.sh.

# set_aside STEP INDEX...: the files of a task that runs again must reach no later step.
set_aside() {
  step=$1
  shift
  for index; do
    [ ! -d "tasks/$step/$index" ] || { mkdir -p ".aside/$step" && mv "tasks/$step/$index" ".aside/$step"; } || return
  done
}

take_back() { [ ! -d .aside ] || { jobtui_link_to tasks .aside/. && rm -rf .aside; }; }

# pack_step STEP PARCELS: what a rerun has taken over, unless that came in parcels.
pack_step() {
  mkdir -p "$2" || return
  for parcel in "$2"/*.tar; do [ ! -s "$parcel" ] || return 0; done
  jobtui_archive "$2/inherited.tar" "jobtui-outputs/$1" "tasks/$1"
}

# pack_rows STEP PARCELS: the same with a parcel for each task, since a follower is sent only those of its own row.
pack_rows() {
  mkdir -p "$2" || return
  for task in "tasks/$1"/*; do
    parcel=$2/jobtui-parcel.${task##*/}.tar
    [ ! -d "$task" ] || [ -s "$parcel" ] || jobtui_archive "$parcel" "jobtui-outputs/$1/${task##*/}" "$task" || return
  done
}

# carry ARCHIVE FOLDER...: the folders that a job's tasks go on in.
carry() {
  archive=$1
  shift
  for folder; do [ ! -d "$folder" ] || { jobtui_archive "$archive" "$@" && rm -rf "$@"; return; }; done
  mkdir -p "${archive%/*}" && true >"$archive"
}
