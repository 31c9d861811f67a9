# shellcheck shell=sh
# Taking software to another path. Scripts and compiled libraries hold the path at which they were installed, so it is
# built and unpacked at paths of one length, and the one is written over the other.

jobtui_path_length=200 # conda's packages leave room for 255 bytes

# jobtui_padded FOLDER: prints a path of that length in it.
jobtui_padded() {
  set -- "$1" $((jobtui_path_length - 1 - $(printf %s "$1" | wc -c)))
  [ "$2" -gt 0 ] || { echo "jobtui: the path $1 is too long to hold software" >&2; return 1; }
  printf "%s/%0${2}d\\n" "$1" 0
}

# jobtui_note_place FOLDER: where it is, and which of its files say so. Python mends its own caches.
jobtui_note_place() (
  cd "$1" && jobtui_loosen_links . "$1" "$1" || exit
  rm -f .holders .place
  LC_ALL=C find . -type f ! -name '*.pyc' ! -name '.holder*' -exec grep -lF --null -- "$1" {} + >.holders
  printf '%s\n' "$1" >.place
)

# jobtui_settle_in FOLDER: it has just been unpacked there.
jobtui_settle_in() (
  cd "$1" && IFS= read -r old <.place || exit
  old=$(printf '%s\n' "$old" | sed 's/[].[\*^$|]/\\&/g') new=$(printf '%s\n' "$1" | sed 's/[\&|]/\\&/g')
  [ ! -s .holders ] || LC_ALL=C xargs -0 sed -i "s|$old|$new|g" <.holders
)
