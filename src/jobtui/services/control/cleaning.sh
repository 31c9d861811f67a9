# shellcheck shell=sh
# What runs take up, and deleting all of one but its record. It works in the folder that holds the runs.

# A line `KIND ID` for each run that was submitted. A cleaned one is `lent` while it keeps files for a rerun.
list_runs() {
  for mark in */submitted */claimed; do
    id=${mark%/*}
    if [ ! -f "$mark" ]; then continue
    elif [ ! -s "$id/cleaned" ]; then echo "whole $id" && { [ ! -e "$id/fetched" ] || echo "fetched $id"; }
    elif [ -d "$id/project" ] || [ -d "$id/logs" ]; then echo "lent $id"
    fi
  done
}

# mentions ID...: a line `FILE:TEXT` for each text on stdin that these runs' specs or parameters hold.
mentions() {
  for id; do
    shift
    for file in "$id/run.json" "$id"/params/*; do [ ! -f "$file" ] || set -- "$@" "$file"; done
  done
  found=$(grep -oHFf - "$@" /dev/null) || [ $? = 1 ] || return
  printf '%s\n' "$found" | sort -u
}

# measure ID...: a line `KIB PATH` for each upload, for each run without that, and for the rest.
measure() { du -skH ./*/code "$@" . 2>/dev/null; }

keep_metrics() { [ -z "$1" ] || [ -e metrics.jsonl ] || { printf %s "$1" >metrics.new && mv metrics.new metrics.jsonl; }; }

# clean ID [lent] METRICS. The mark comes first, so that half a run never passes for a whole one, and logs/ goes last,
# so that the next call finishes the work.
clean() (
  cd "./$1" || exit
  keep_metrics "$3" 2>/dev/null
  # On a full disk, room is made for the mark, and then for the metrics.
  date +%s >cleaned || { rm -f jobtui.sh jobtui-submit.sh && date +%s >cleaned; } || exit
  for name in * .[!.]*; do
    case $name:${2-} in
      run.json:* | params:* | ids:* | place:* | journal:* | usage:* | claim:* | code.list:* | code.patch:*) ;;
      submitted:* | claimed:* | cancelled:* | accounted:* | helper-failed:* | cleaned:* | logs:*) ;;
      prepared:* | data.json:* | inputs.json:* | inputs.list:*) ;; # what it read, for `diff`
      metrics:* | metrics.jsonl:*) ;;
      project:lent | project.*:lent | code:lent) ;;
      *) remove "$name" || exit ;;
    esac
  done
  keep_metrics "$3" && remove metrics && remove logs
)

# A job may have left folders that cannot be written to. Links are never followed.
remove() {
  rm -rf "./$1" 2>/dev/null || { find "./$1" -type d ! -perm -700 -exec chmod u+rwx {} \; && rm -rf "./$1"; }
}

# Removes what uploads that were cut off have left, and dates the folder, so that monitors look again.
sweep() { find . -maxdepth 1 -name '.new.*' -mtime +1 -exec rm -rf {} +; touch .; }
