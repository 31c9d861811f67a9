# shellcheck shell=sh
# Putting files.data into a task's working folder. It is a real folder where that is cheap, since `find` does not enter
# a link, and `cp -r` would copy the link. The task's own folder lists each in `data`, to be taken back at its end.

jobtui_most_linked=50000 # entries
jobtui_given_data=''     # the shelf's copies, one a line
jobtui_data() { :; }

# jobtui_give_data LINK NAME. Tasks that run in place share their folder with other runs, which may have another version.
jobtui_give_data() {
  jobtui_find_content "$1" || return
  jobtui_given_data=$jobtui_given_data$jobtui_content$jobtui_newline
  (
    PATH=$jobtui_path
    case $jobtui_has_folder:$PWD/ in
      "1:${JOBTUI_PROJECT:-}"/*)
        [ ! -L "$2" ] || rm -- "$2"
        [ ! -d "$2" ] || rmdir -- "$2" 2>/dev/null
        [ ! -e "$2" ] && printf '%s\n' ".${PWD#"$JOBTUI_PROJECT"}/$2" >>"$jobtui_own/data" && jobtui_lay_out_data "./$2"
        ;;
      *)
        [ -e "$2" ] || ln -sn -- "$jobtui_content" "$2" 2>/dev/null
        # shellcheck disable=SC3013
        [ "$2" -ef "$jobtui_content" ]
        ;;
    esac || { jobtui_say "cannot put the data here as $2: that name is taken"; exit 1; }
  )
}

# Hard links need one file system, and a copy is worth its time only for a little data.
jobtui_lay_out_data() {
  { read -r entries <"${jobtui_content%/*}/ready"; } 2>/dev/null
  if [ "${entries:-0}" -le "$jobtui_most_linked" ] && ln "${jobtui_content%/*}/ready" "$1" 2>/dev/null; then
    rm -f "$1" && cp -RPl "$jobtui_content" "$1"
  elif [ "${entries:-0}" -le 2000 ] && [ "$(du -sk "$jobtui_content" | cut -f1)" -le 102400 ]; then
    cp -RPp "$jobtui_content" "$1"
  else
    [ ! -d "$jobtui_content" ] || jobtui_say "${1#./} is large, and so a link; give find, cp and tar ${1#./}/. to enter it"
    ln -s "$jobtui_content" "$1"
  fi
}

# Before results are looked for. What the task has put there itself is writable, and stays.
jobtui_take_back_data() {
  [ -n "$jobtui_has_folder" ] && [ -e "$jobtui_own/data" ] || return 0
  (
    cd "$JOBTUI_PROJECT" || exit
    while IFS= read -r name; do
      find "$name" -type d ! -perm -700 -exec chmod u+rwx {} \;
      find "$name" ! -type d \( -type l -o ! -perm -200 \) -exec rm -f {} +
      find "$name" -depth -type d -exec rmdir {} +
    done <"$jobtui_own/data"
  ) 2>/dev/null
  rm -f "$jobtui_own/data"
}

# It fails if someone has made the shared copy writable and changed it. The next submit then sends it again.
# Of very many files, only the folder's own mode is looked at first.
jobtui_is_data_unchanged() (
  printf %s "$jobtui_given_data" | while IFS= read -r content; do
    ready=${content%/*}/ready
    { read -r entries <"$ready"; } 2>/dev/null
    [ "${entries:-0}" -le "$jobtui_most_linked" ] || [ -n "$(find "$content" -prune -perm -200)" ] || continue
    changed=$(find "$content" -name __pycache__ -prune -o -perm -200 ! -type l -newer "$ready" -print 2>/dev/null | head -n 1)
    [ -z "$changed" ] || { jobtui_say "$changed has been changed, and other tasks share it; copy data before writing to it"; exit 1; }
  done
)
