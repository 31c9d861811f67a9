# shellcheck shell=sh
# Makes a run's code from what was sent and what earlier runs hold. It works in the run's new folder.
# code/ is never run in, so runs may share its files through hard links. A working copy shares nothing.

not_as_listed=75

# held KEY: the list of this project's last upload, and the large files that only those before it have.
held() {
  cd .uploads 2>/dev/null || return 0
  # shellcheck disable=SC2012
  marks=$(ls -t "$1".* 2>/dev/null || ls -t | head -n 3)
  cd .. && set -- "$2"
  for mark in $marks; do
    [ -d "${mark#*.}/code" ] && [ -f "${mark#*.}/code.list" ] && set -- "$@" "${mark#*.}/code.list"
  done
  least=$1 && shift
  awk -v least="$least" '
    FNR == 1 { print "=" FILENAME }
    NR == FNR || ($3 >= least + 0 && !seen[$1]) { print; seen[$1] = 1 }' "$@" /dev/null
}

# start_from RUN: its files less those in .stale, and then those that were sent.
start_from() {
  edited=$(find "../$1/code" -type f -newer "../$1/code.list") && [ -z "$edited" ] || exit $not_as_listed
  cp -RPl "../$1/code" code || { rm -rf code && cp -RP "../$1/code" code; } || exit $not_as_listed
  (cd code && xargs -0 rm -rf <../.stale) && cp -RP .sent/. code && rm -rf .sent || exit $not_as_listed
  grep -vxFf .stale.list "../$1/code.list" >>code.list || exit $not_as_listed
}

start_afresh() { mv .sent code || exit; }

# borrow RUN ITS_PATH PATH
borrow() {
  edited=$(find "../$1/code/$2" -newer "../$1/code.list") && [ -z "$edited" ] || exit $not_as_listed
  ln "../$1/code/$2" "code/$3" || cp "../$1/code/$2" "code/$3" || exit $not_as_listed
}

# expect COUNT: scratch folders are purged of old files, and a run may be cleaned meanwhile.
expect() {
  [ "$(($(find code ! -type d -print0 | tr -cd '\0' | wc -c)))" = "$1" ] || exit $not_as_listed
  touch code.list
}

fresh_copy() { cp -RP "code/$1" "$1" || exit; }

# continued_copy NAME FOLDER HOME: an earlier working copy with all that its jobs made, for `update_copies`.
# A link that leads into it by a whole path, as `latest` often does, then leads into the new one, which will be at HOME.
continued_copy() {
  [ -d "$2" ] || { fresh_copy "$1" && return; }
  cp -RPp "$2/." "$1" || exit
  # shellcheck disable=SC2016
  find "$1" -type l -lname '/*' -exec sh -c '
    old=$1 real=$2 new=$3 && shift 3
    for link; do
      target=$(readlink "$link")
      for top in "$old" "$real"; do
        case $target/ in "$top"/*) rm "$link" && ln -s "$new${target#"$top"}" "$link"; break ;; esac
      done
    done' sh "$2" "$(cd "$2" && pwd -P)" "$3" {} +
}

# A job may have put a link in a folder's place, and nothing is to be removed or written through that.
update_copies() {
  # shellcheck disable=SC2016
  xargs -0 sh -c 'for path; do [ -d "$path" ] && [ ! -L "$path" ] || rm -f "$path"; done' sh <.parents &&
    xargs -0 rm -rf <.outdated || exit
  [ ! -s .updated ] || (cd code && tar -cf - --no-recursion --null -T ../.updated) | tar -xmf - || exit
}

# remember KEY RUN
remember() {
  rm -f .stale .stale.list .parents .outdated .updated
  mkdir -p ../.uploads && cd ../.uploads && : >"$1.$2" || return 0
  # shellcheck disable=SC2012
  ls -t "$1".* | tail -n +11 | xargs rm -f
}
