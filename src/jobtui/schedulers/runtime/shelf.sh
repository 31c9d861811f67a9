# shellcheck shell=sh
# The shelf holds what is prepared once and shared by runs. Each item is a folder KIND-HASH, with:
#   content/   the software, image or data; read-only        ready    written last; it counts the entries of content/
#   about      one line that says what it is                 users/   a link to the folder of each run that needs it
#   lock/      someone is changing the item                  content.tar   for nodes that share no files
# These functions need fresh.sh.

jobtui_lock_beat=5     # seconds between the holder's signs of life
jobtui_lock_silence=60 # seconds without one, after which the holder is taken for dead

# Python may add caches to a folder that is only read-only by its mode, as it does for root.
jobtui_count_content() { find "$1/content" -name __pycache__ -prune -o -print 2>/dev/null | wc -l | tr -d ' '; }

# jobtui_is_whole ITEM. A purge takes old files one by one, and may leave the mark.
jobtui_is_whole() {
  jobtui_refresh "$1/ready"
  { read -r jobtui_entries <"$1/ready"; } 2>/dev/null && [ "$jobtui_entries" = "$(jobtui_count_content "$1")" ]
}

# jobtui_seal ITEM: its content is complete.
jobtui_seal() {
  chmod -R a-w "$1/content" && jobtui_count_content "$1" >"$1/ready.new" && mv "$1/ready.new" "$1/ready"
}

# jobtui_remove PATH...: also what is read-only. Files keep their mode, since other items may link to them.
jobtui_remove() {
  find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null
  rm -rf -- "$@"
}

# jobtui_discard ITEM: its content is to be made afresh.
jobtui_discard() { rm -f "$1/ready" "$1/content.tar" && jobtui_remove "$1/content"; }

# jobtui_use ITEM RUN-FOLDER RUN-ID LINK, in the run's new folder, which is yet to be renamed to RUN-FOLDER.
# HTCondor names a transferred file after its link, so the archive has a link of its own.
jobtui_use() {
  jobtui_note_user "$@" && mkdir -p prepared &&
    ln -sfn "$1" "prepared/$4" && ln -sfn "$1/content.tar" "prepared/jobtui-$4.tar"
}

# jobtui_note_user ITEM RUN-FOLDER RUN-ID. It tries twice, since `clean` may just be removing the empty item.
jobtui_note_user() { jobtui_link_user "$@" 2>/dev/null || jobtui_link_user "$@"; }
jobtui_link_user() { (umask 077 && mkdir -p "$1/users") && ln -sfn "$2" "$1/users/$3"; }

# jobtui_with_lock ITEM COMMAND...: waits for its turn, and runs the command in a subshell.
jobtui_with_lock() (
  lock=$1/lock
  shift
  jobtui_take_lock "$lock" || exit
  jobtui_show_life "$lock" &
  trap 'kill -KILL "$!"; wait "$!" 2>/dev/null; rm -rf "$lock"' EXIT
  trap 'exit 143' TERM HUP INT
  ("$@")
)

jobtui_show_life() {
  while sleep "$jobtui_lock_beat" && kill -0 "$$" && [ "$(head -n 1 "$1/alive")" = "$$ $(jobtui_process_space)" ]; do
    echo >>"$1/alive"
  done
} </dev/null >/dev/null 2>&1 7>&- 8>&-

# jobtui_take_lock LOCK [MARK]: it gives up once the mark is there.
# Silence is measured on this host's clock alone. Of those who find the holder dead, one gets to make `broken`.
jobtui_take_lock() (
  signs=unseen silence=0
  until mkdir "$1" 2>/dev/null; do
    [ -z "${2:-}" ] || ! jobtui_exists "$2" || exit 1
    jobtui_exists "$1" || [ -w "${1%/*}" ] || { mkdir "$1" && break; } || exit
    latest=$(cksum 2>/dev/null <"$1/alive")
    if [ "$latest" != "$signs" ]; then
      [ "$signs" != unseen ] || [ -n "${2:-}" ] || echo "jobtui: waiting for another run, which prepares the same" >&2
      signs=$latest silence=0
    elif [ $((silence += 1)) -gt "$jobtui_lock_silence" ] || { [ "$silence" -gt 3 ] && jobtui_has_died "$1"; }; then
      jobtui_exists "$1" || { mkdir "$1" && break; } || exit # the disk is full
      mkdir "$1/broken" 2>/dev/null && rm -rf "$1"
      [ "$silence" -lt $((2 * jobtui_lock_silence)) ] || rm -rf "$1"
    fi
    sleep 1
  done
  [ -z "${2:-}" ] || ! jobtui_exists "$2" || { rmdir "$1"; exit 1; }
  echo "$$ $(jobtui_process_space)" >"$1/alive"
)

jobtui_process_space() { echo "$(uname -n) $(readlink /proc/self/ns/pid)"; }

# A holder on this very host need not be waited for so long.
jobtui_has_died() {
  { read -r holder space <"$1/alive"; } 2>/dev/null && [ "$space" = "$(jobtui_process_space)" ] && ! kill -0 "$holder" 2>/dev/null
}
