# shellcheck shell=sh
# Gives a derived run the files of an earlier submission, which is in $from. It works in the new run's folder.
# Files that no task will write to again are linked. Those that a task goes on with are copied.

from=''

# numbered FOLDER only|all_but FIRST-LAST...: the entries of that folder of $from, but for the tasks that are not meant.
numbered() {
  folder=$from/$1 choice=$2
  shift 2
  { printf '%s\n' "$@" / && { [ ! -d "$folder" ] || ls -A "$folder"; }; } | awk -v choice="$choice" '
    !is_listing { is_listing = $0 == "/"; if (split($0, span, "-") == 2) for (n = span[1] + 0; n <= span[2] + 0; n++) named[n]; next }
    { number = $0; sub(/^jobtui-parcel\./, "", number); sub(/\.tar$/, "", number) }
    number !~ /^[0-9]+$/ || (number in named) == (choice == "only")'
}

# link_listed FOLDER: those of its entries that stdin names.
# shellcheck disable=SC2016
link_listed() {
  [ -d "$from/$1" ] || { cat >/dev/null; return; }
  mkdir -p "$1" && tr '\n' '\0' | (target=$PWD/$1 && cd "$from/$1" &&
    xargs -0 sh -c '[ $# = 0 ] || cp -RPlf -- "$@" "$0" 2>/dev/null || cp -RPfp -- "$@" "$0"' "$target")
}

link_numbered() { numbered "$@" | grep -vxF labels.json | link_listed "$1" || exit; }

# link_loose_outputs STEP...: what tasks wrote to $JOBTUI_OUTPUTS themselves, beside the steps' folders.
# A copy that a submission took over replaces no newer file. A task that still runs may move one away meanwhile.
link_loose_outputs() {
  numbered jobtui-outputs all_but | grep -vxF "$(printf '%s\n' labels.json "$@")" | while IFS= read -r name; do
    # shellcheck disable=SC3013
    [ ! -d "jobtui-outputs/$name" ] && [ "jobtui-outputs/$name" -nt "$from/jobtui-outputs/$name" ] || printf '%s\n' "$name"
  done | link_listed jobtui-outputs 2>/dev/null
}

# link_step STEP only|all_but FIRST-LAST...: what those tasks wrote. Only a first submission passes on its own heritage.
link_step() {
  step=$1
  shift
  numbered "tasks/$step" "$@" | link_listed "tasks/$step" || exit
  [ "$1" = only ] && parcels='^jobtui-parcel\..*\.tar$' || parcels='\.tar$'
  numbered "parcels/jobtui-step.$step" "$@" | grep "$parcels" | link_listed "parcels/jobtui-step.$step" || exit
  [ ! -d "tasks/$step" ] || find "tasks/$step" -mindepth 2 -maxdepth 2 ! -name written ! -name removed -exec rm -rf {} +
}

# A task may write to $JOBTUI_OUTPUTS itself, so only large files in the tasks' own folders stay links.
unshare_outputs() {
  find jobtui-outputs -type f -links +1 \( -size -2048 -o ! -path "jobtui-outputs/*/*" \) -print0 >.shared
  [ ! -s .shared ] || { mkdir .own && tar --null -T .shared -cf - | tar -xf - -C .own && jobtui_link_to . .own/.; } || exit
  rm -rf .shared .own
}

# Files that came of other code are gathered apart, so that only they lose what has changed since.
begin_apart() { mkdir .apart && cd .apart || exit; }

# end_apart OUTDATED
end_apart() {
  mv "../$1" .outdated && open_parcels && drop_outdated && rm .outdated || exit
  cd .. && jobtui_link_to . .apart/. && rm -rf .apart || exit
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
