# shellcheck shell=sh
# Watching processes, and getting a signal to the right one.

jobtui_watcher=

# jobtui_watch ACTION [ON_DEATH]: a process that runs ACTION once a second, and ON_DEATH if this one is killed.
# It tells what it did through files. A signal that comes just as `wait` returns can make bash lose the exit code.
jobtui_watch() {
  (
    PATH=$jobtui_path
    while sleep 1 && kill -0 "$$" 2>/dev/null; do "$1"; done
    kill -0 "$$" 2>/dev/null || "${2:-:}"
  ) </dev/null >/dev/null 8>&- &
  jobtui_watcher=$!
}

jobtui_stop_watching() {
  [ -z "$jobtui_watcher" ] || { jobtui_signal_tree KILL "$jobtui_watcher"; wait "$jobtui_watcher"; } 2>/dev/null
  jobtui_watcher=
}

# jobtui_on SIGNAL ACTION: a trap that jobtui_await_task knows of.
jobtui_on() {
  # shellcheck disable=SC2064
  trap "jobtui_was_interrupted=1; $2" "$1"
}

# jobtui_family PID: "PID PARENT NAME CAUGHT-SIGNALS" for a process and its descendants, parents first.
jobtui_family() {
  if [ -e /proc/self/status ]; then
    cat /proc/[0-9]*/status 2>/dev/null | awk '
      $1 == "Name:" { name = $2 }
      $1 == "Pid:" { pid = $2 }
      $1 == "PPid:" { parent = $2 }
      $1 == "SigCgt:" { print pid, parent, name, $2 }'
  else # macOS does not tell which signals a process catches
    ps -A -o pid= -o ppid= -o ucomm= | awk '{ print $1, $2, $3, "ffffffff" }'
  fi | awk -v top="$1" '
    function visit(pid,   count, each, n) {
      if (pid in line) print line[pid]
      count = split(children[pid], each)
      for (n = 1; n <= count; n++) visit(each[n])
    }
    { line[$1] = $0; children[$2] = children[$2] " " $1 }
    END { visit(top) }'
}

# jobtui_signal_tree SIGNAL PID
jobtui_signal_tree() {
  for jobtui_pid in $(PATH=$jobtui_path jobtui_family "$2" | { while read -r pid _; do echo "$pid"; done; }); do
    kill -s "$1" "$jobtui_pid" 2>/dev/null
  done
}

jobtui_signal_number() (
  number=1
  until [ "$number" -gt 31 ] || [ "$(kill -l "$number")" = "$1" ]; do number=$((number + 1)); done
  echo "$number"
)

# jobtui_handlers SIGNAL PID: on each branch below PID, the first process that handles the signal.
# A shell counts only if nothing below it does: with an EXIT trap it seems to handle every signal.
jobtui_handlers() (
  PATH=$jobtui_path
  jobtui_family "$2" | awk -v top="$2" -v number="$(jobtui_signal_number "$1")" '
    BEGIN { split("1 2 4 8", bit) } # BusyBox may have no powers
    function handles(pid,   digit) {
      digit = substr(mask[pid], length(mask[pid]) - int((number - 1) / 4), 1)
      return int((index("0123456789abcdef", digit) - 1) / bit[(number - 1) % 4 + 1]) % 2
    }
    function visit(pid,   count, each, n, found) {
      if (pid != top && !is_shell[pid] && handles(pid)) { print pid; return 1 }
      count = split(children[pid], each)
      for (n = 1; n <= count; n++) found += visit(each[n])
      if (!found && pid != top && handles(pid)) { print pid; return 1 }
      return found
    }
    { mask[$1] = $4; children[$2] = children[$2] " " $1; is_shell[$1] = $3 ~ /^((ba|da|a|k|z|tc)?sh|slurm_script|.*\.sh)$/ }
    END { visit(top) }'
)

# jobtui_signal_program SIGNAL PID: signals the program below PID, and none of the wrappers that the signal would kill.
# It fails if nothing handles the signal.
jobtui_signal_program() {
  [ -n "$2" ] || return 1
  jobtui_pids=$(jobtui_handlers "$1" "$2")
  # shellcheck disable=SC2086
  [ -n "$jobtui_pids" ] && kill -s "$1" $jobtui_pids 2>/dev/null
}
