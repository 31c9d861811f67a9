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
  (umask 077 && mkdir -p "$1/users") && mkdir -p prepared && ln -sfn "$2" "$1/users/$3" &&
    ln -sfn "$1" "prepared/$4" && ln -sfn "$1/content.tar" "prepared/jobtui-$4.tar"
}

# jobtui_with_lock ITEM COMMAND...: waits for its turn, and runs the command in a subshell.
jobtui_with_lock() (
  lock=$1/lock
  shift
  jobtui_await_lock || exit
  (while sleep "$jobtui_lock_beat" && kill -0 "$$" && echo >>"$lock/alive"; do :; done) </dev/null >/dev/null 2>&1 &
  trap 'kill "$!"; rm -rf "$lock"' EXIT
  trap 'exit 143' TERM HUP INT
  ("$@")
)

# Silence is measured on this host's clock alone. Of those who find the holder dead, one gets to make `broken`.
jobtui_await_lock() {
  signs='' silence=0
  until mkdir "$lock" 2>/dev/null; do
    jobtui_exists "$lock" || { mkdir "$lock" && break; } || jobtui_exists "$lock" || return
    latest=$(cksum 2>/dev/null <"$lock/alive")
    if [ "$latest" != "$signs" ]; then
      [ -n "$signs" ] || echo "jobtui: waiting for another run, which is preparing the same" >&2
      signs=$latest silence=0
    elif [ $((silence += 1)) -gt "$jobtui_lock_silence" ]; then
      mkdir "$lock/broken" 2>/dev/null && rm -rf "$lock"
      [ "$silence" -lt $((2 * jobtui_lock_silence)) ] || rm -rf "$lock"
    fi
    sleep 1
  done
  echo "$(uname -n) $$" >"$lock/alive"
}
