# shellcheck shell=sh
# Gives a rerun the files of the run that it repeats, which is in $from. It works in the rerun's new folder.
# Files that no task will write to again are linked. Those that a task goes on with are copied.

from=${from:?}

# Tasks that still run there may move a file away meanwhile.
link_outputs() {
  [ ! -e jobtui-outputs/labels.json ] || mv jobtui-outputs/labels.json . || exit
  jobtui_link_to jobtui-outputs "$from/jobtui-outputs/." 2>/dev/null
  # A task may write to $JOBTUI_OUTPUTS itself, so only large files in the tasks' own folders stay links.
  find jobtui-outputs -type f -links +1 \( -size -2048 -o ! -path "jobtui-outputs/*/*" \) -print0 >.shared
  [ ! -s .shared ] || { mkdir .own && tar --null -T .shared -cf - | tar -xf - -C .own && jobtui_link_to . .own/.; } || exit
  rm -rf .shared .own
  [ ! -e labels.json ] || mv -f labels.json jobtui-outputs || exit
}

# link_step STEP: what its tasks wrote.
link_step() {
  for place in "tasks/$1" "parcels/jobtui-step.$1"; do
    [ ! -d "$from/$place" ] || { mkdir -p "$place" && jobtui_link_to "$place" "$from/$place/."; } || exit
  done
  [ ! -d "tasks/$1" ] || find "tasks/$1" -mindepth 2 -maxdepth 2 ! -name written ! -name removed -exec rm -rf {} +
}

# forget STEP KEPT INDEX...: these tasks run again. KEPT is their outputs' folder, with % for the index.
forget() {
  step=$1 kept=$2
  shift 2
  for index; do
    case $kept in *%) printf '%s\0' "${kept%\%}$index" ;; */*) printf '%s\0' "$kept" ;; esac
    printf '%s\0' "tasks/$step/$index" "parcels/jobtui-step.$step/jobtui-parcel.$index.tar"
  done | xargs -0 rm -rf || exit
}

# go_on STEP INDEX...: these had not completed.
go_on() {
  step=$1
  shift
  for index; do
    task=tasks/$step/$index parcel=$from/parcels/jobtui-step.$step/jobtui-parcel.$index.tar source=$from
    if [ -s "$parcel" ] && [ ! -d "$from/$task" ]; then
      mkdir .parcel && jobtui_unpack "$parcel" .parcel && source=.parcel || exit
    fi
    for part in written removed; do
      [ ! -e "$source/$task/$part" ] || { mkdir -p "$task" && jobtui_copy_to "$task" "$source/$task/$part"; } || exit
    done
    [ "$source" = "$from" ] || rm -rf .parcel
  done
}

# Releases up to 0.2.0 had one working copy for all tasks. It stands for a step before all the others.
# take_old_copy NAME FOLDER
take_old_copy() {
  [ -d "$2" ] || return 0
  mkdir -p "tasks/-$1/0/written" && jobtui_copy_to "tasks/-$1/0/written" "$2/." &&
    jobtui_loosen_links "tasks/-$1/0/written" "$2" "$(cd "$2" && pwd -P)" || exit
}

# take_old_carry STEP POSITION INDEX: in those releases, what a task had saved where nodes share no files.
take_old_carry() {
  set -- "$from/carry/jobtui-carried.$1.$2" "tasks/$1/$3/written"
  [ ! -s "$1" ] || { mkdir -p "$2" && jobtui_unpack "$1" "$2" && rm -rf "$2/.jobtui-state" "$2/jobtui-outputs"; } || exit
}

open_parcels() {
  for parcel in parcels/*/*.tar; do
    [ ! -s "$parcel" ] || { jobtui_unpack "$parcel" . && rm -f "$parcel"; } || exit
  done
  rm -rf state metrics
}

# .outdated lists what the user has changed since. That wins over a task's own version of the file, and over its removal.
# shellcheck disable=SC2016
drop_outdated() {
  [ -d tasks ] || return 0
  (jobtui_become_lister tasks) >.inherited || exit
  jobtui_act 'BEGIN {
    read_listing(".outdated"); first = entries + 1
    for (n = 1; n <= entries; n++) outdated[path[n]] = kind[n]
    read_listing(".inherited")
    for (n = first; n <= entries; n++) {
      name = path[n]
      if (sub(/^tasks\/[^\/]+\/[^\/]+\/written/, ".", name) && name in outdated && (kind[n] outdated[name]) != "dd")
        plan(1, "rm -rf", path[n])
    }
    print_plan()
  }'
  sed 's/^d/-/' .outdated >.inherited
  for list in tasks/*/*/removed; do
    [ ! -e "$list" ] || { { grep -vxFf .inherited "$list" || [ $? = 1 ]; } >"$list.new" && mv -f "$list.new" "$list"; } || exit
  done
  rm .inherited
}
