# shellcheck shell=sh
# Reading and writing a library where it lies: on this machine or on a cluster. It needs the functions of fresh.sh.
# Facts go to stderr as `library:KIND:TEXT`. Exit status 3 is a missing folder, and 4 a file that someone has changed.

export LC_ALL=C COPYFILE_DISABLE=1
unset CDPATH TAR_OPTIONS GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_TERMINAL_PROMPT=0 GIT_ASKPASS='' SSH_ASKPASS_REQUIRE=never GIT_ALLOW_PROTOCOL=file:git:http:https:ssh
library_temporary='' library_is_git=''
trap '[ -z "$library_temporary" ] || { cd / && rm -rf "$library_temporary"; }' EXIT
trap 'exit 1' HUP TERM PIPE

library_tell() { printf 'library:%s:%s\n' "$1" "$2" >&2; }
library_make_temporary() { [ -n "$library_temporary" ] || library_temporary=$(mktemp -d) || exit; }
library_has_mode() { [ -n "$(find "$1" -prune -perm "-$2")" ]; }

# library_enter PATH: a relative one starts at home.
library_enter() {
  cd 2>/dev/null || :
  jobtui_refresh "$1/."
  [ -e "$1" ] || exit 3
  cd "$1" 2>/dev/null || { echo 'it is not a folder, or you may not enter it' >&2; exit 1; }
  library_tell path "$PWD"
  library_has_mode . 010 || library_has_mode . 001 || library_tell closed ''
  [ ! -e .git ] || library_tell checkout ''
  if [ -f HEAD ] && [ -d objects ] && [ -d refs ]; then library_clone "$PWD"; fi
}

# library_clone URL: enters a copy of its newest commit, which goes when this script ends.
library_clone() {
  library_make_temporary
  library_said=$(git clone -q --depth 1 --no-single-branch --no-local -c core.autocrlf=false -- "$1" \
    "$library_temporary/clone" 2>&1 </dev/null) || { printf '%s\n' "$library_said" >&2; exit 1; }
  cd "$library_temporary/clone" || exit
  if ! git rev-parse -q --verify HEAD >/dev/null; then # it is empty, or its default branch was never pushed
    library_branch=$(git for-each-ref --count=1 --format='%(refname:short)' refs/remotes/origin/main refs/remotes/origin/master)
    [ -n "$library_branch" ] || library_branch=$(git for-each-ref --format='%(refname:short)' refs/remotes/origin)
    case $library_branch in *[[:space:]]*) echo 'it has several branches, and none is its default' >&2 && exit 1 ;; esac
    [ -z "$library_branch" ] || git checkout -q --track "$library_branch" || exit
  fi
  library_is_git=1
  library_tell git ''
}

# library_read FILE_BYTES ALL_BYTES: a tar stream. A link is sent as a link, so nothing outside the folder is read.
library_read() {
  library_has_mode . 002 && library_tell open .
  for library_part in templates profiles; do
    [ -e $library_part ] || [ -L $library_part ] || continue
    jobtui_refresh_below $library_part -maxdepth 2
    find $library_part -maxdepth 2 -name '.*' -prune -o \
      ! -type l -perm -002 -exec printf 'library:open:%s\n' {} + >&2 2>/dev/null
    find $library_part -maxdepth 2 -name '.*' -prune -o -type f -size "+$1c" \
      \( -name '*.yaml' -o -name '*.yml' -o -name '*.[ct]sv' \) -exec printf 'library:large:%s\n' {} + >&2 2>/dev/null
    find $library_part -maxdepth 2 -name '.*' -prune -o -type l -print0 -o -type f ! -size "+$1c" \
      \( -name '*.yaml' -o -name '*.yml' -o -name '*.[ct]sv' \) -print0
  done | tar --null -T - -cf - | head -c "$2"
}

# library_write MESSAGE PATH...: stdin is a tar stream with new/PATH, and old/PATH for each file that is to be replaced.
library_write() {
  library_message=$1
  shift
  library_make_temporary
  umask go+rx # git makes the files of a bare repository as this says
  tar -xmof - -C "$library_temporary" || exit
  for library_path; do
    library_make_folder "${library_path%/*}"
    [ -w "${library_path%/*}" ] || { echo "you may not write in $PWD/${library_path%/*}" >&2; exit 1; }
    if [ -L "$library_path" ]; then exit 4; fi
    if jobtui_exists "$library_path"; then cmp -s "$library_path" "$library_temporary/old/$library_path" || exit 4; fi
  done
  for library_path; do
    library_new=$(mktemp "${library_path%/*}/.new.XXXXXX") || exit
    if ! { cat "$library_temporary/new/$library_path" >"$library_new" && chmod 644 "$library_new" &&
      mv -f "$library_new" "$library_path"; }; then
      rm -f "$library_new"
      exit 1
    fi
  done
  [ -z "$library_is_git" ] || { git add -f -- "$@" && git commit -q -m "$library_message" && git push -q origin HEAD; }
}

# Whatever the umask, all who can enter the library can read a new folder, and all who can write there can write in it.
library_make_folder() {
  case $1 in */*) library_make_folder "${1%/*}" ;; esac
  [ ! -L "$1" ] || { echo "$1 is a link, and nothing is written through one" >&2; exit 1; }
  [ ! -d "$1" ] || return 0
  mkdir "$1" && chmod u+rwx,go+rx,go-w "$1" || exit
  # shellcheck disable=SC2012
  library_group=$(ls -ldn "$1/.." | awk '{ print $4 }')
  if library_has_mode "$1/.." 020 && chgrp "$library_group" "$1" 2>/dev/null; then chmod g+w "$1"; fi
  if library_has_mode "$1/.." 002; then chmod go+w "$1"; fi
  if library_has_mode "$1/.." 1000; then chmod +t "$1"; fi
}
