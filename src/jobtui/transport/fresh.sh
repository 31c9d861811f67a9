# shellcheck shell=sh
# Seeing files as they are now, on a file system that lags. docs/architecture.md says what may be assumed of one.
# A host trusts its cache for up to a minute, but asks the server whenever a file or a folder is opened.

# jobtui_refresh PATH...: afterwards a test, a wildcard or stat tells the truth of each. Each path needs a slash.
jobtui_refresh() {
  jobtui_opened=
  for jobtui_entry; do
    if [ "${jobtui_entry%/*}" != "$jobtui_opened" ]; then
      jobtui_opened=${jobtui_entry%/*}
      jobtui_open_folders "$jobtui_opened"
    fi
    if [ -f "$jobtui_entry" ] || [ -d "$jobtui_entry" ]; then true <"$jobtui_entry" || :; fi
  done
} 2>/dev/null

# A folder that seems to be missing may be new too.
jobtui_open_folders() {
  [ -d "$1" ] || case $1 in ?*/*) jobtui_open_folders "${1%/*}" ;; esac
  [ ! -d "$1" ] || true <"$1" || :
}

# For a mark that another host may have made.
jobtui_exists() { jobtui_refresh "$1"; [ -e "$1" ]; }

# jobtui_files PATH...: prints those that are files now, one a line.
jobtui_files() {
  jobtui_refresh "$@"
  for jobtui_entry; do [ ! -f "$jobtui_entry" ] || printf '%s\n' "$jobtui_entry"; done
}

# The same for a text with a path on each line.
# shellcheck disable=SC2086
jobtui_files_in() (
  set -f
  IFS='
'
  jobtui_files $1
)

# jobtui_refresh_below FOLDER...: every file in them. A search opens each folder by itself.
jobtui_refresh_below() { find "$@" -type f -exec wc -c {} + >/dev/null 2>&1 || :; }

# jobtui_flush FILE...: a host keeps what is written to an open file for half a minute, unless it is asked for its size.
jobtui_flush() { for jobtui_entry; do [ -s "$jobtui_entry" ] || :; done; }
