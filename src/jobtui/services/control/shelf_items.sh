# shellcheck shell=sh
# What the shelf holds, and removing what no run needs. It works in the shelf, and needs fresh.sh and shelf.sh.

# users ITEM: a line `needs ID FOLDER` or `needed ID FOLDER` for each run that has taken it.
# A run needs it until it is cleaned, whatever its scheduler says. A submit takes it before the run has a folder.
users() (
  jobtui_refresh "$1/users"
  for link in "$1"/users/*; do
    folder=$(readlink "$link") || continue
    if jobtui_exists "$folder/cleaned" || is_abandoned "$link" "$folder"; then state=needed; else state=needs; fi
    printf '%s %s %s\n' $state "${link##*/}" "$folder"
  done
)

# Where even the folder of runs is not to be seen, it may be another cluster's that shares only the shelf.
is_abandoned() {
  if jobtui_exists "$2"; then
    [ -e "$2/unsent" ] && [ ! -e "$2/claim" ] && [ -z "$(find "$2/unsent" "$1" -mmin -1440)" ]
  else
    [ -d "${2%/*}" ] && [ -z "$(find "$1" -mmin -60)" ]
  fi
}

is_needed() { users "$1" | grep -q '^needs '; }

# A line `item NAME LAST-USE ABOUT` for each, followed by its users. Then their sizes, each alone and all together.
list_items() {
  set --
  for item in data-* software-* image-*; do
    [ -d "$item" ] || continue
    set -- "$@" "$item"
    printf 'item %s %s %s\n' "$item" "$(date -r "$item/users" +%s || date -r "$item" +%s)" "$(head -n 1 "$item/about")"
    users "$item"
    echo "size $(du -sk "$item" | cut -f1)"
  done 2>/dev/null
  [ $# = 0 ] || echo "total $(du -skc "$@" 2>/dev/null | tail -n 1 | cut -f1)"
}

# remove_item NAME: prints `kept NAME` if a run has taken it after all.
remove_item() {
  [ -d "$1" ] || return 0
  if is_needed "$1"; then echo "kept $1"; else jobtui_with_lock "$1" empty_item "$1" || return; fi
  rmdir "$1/users" "$1" 2>/dev/null || :
}

# A submit first links itself as a user, and then looks for `ready`. This does the reverse, so one sees the other.
empty_item() {
  former=$(users "$1" | sed -n 's/^needed \([^ ]*\) .*/\1/p')
  [ ! -e "$1/ready" ] || mv "$1/ready" "$1/withdrawn" || return
  set -- "$1" "$1"/*
  if is_needed "$1"; then
    [ ! -e "$1/withdrawn" ] || mv "$1/withdrawn" "$1/ready"
    echo "kept $1"
    return
  fi
  item=$1
  shift
  for entry; do
    case ${entry#*/} in users | lock) ;; *) jobtui_remove "$entry" || return ;; esac
  done
  for id in $former; do rm -f "$item/users/$id"; done
}
