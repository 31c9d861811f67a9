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

# jobtui_supervisors PID: the launchers of PyTorch below it, which answer a signal by ending their ranks.
jobtui_supervisors() (
  PATH=$jobtui_path
  for pid in $(jobtui_family "$1" | awk 'seen[$2]++ == 0 && NR > 1 { print $2 }'); do
    ! tr '\0' '\n' <"/proc/$pid/cmdline" | head -n 4 |
      grep -Eq '^([^ ]*/)?(torchrun|accelerate)$|^(torch\.distributed\.(run|launch)|deepspeed\.launcher\.launch)$' ||
      grep -qx timeout "/proc/$pid/comm" || printf '%s ' "$pid"
  done 2>/dev/null
)

# jobtui_await_ends SECONDS PID...: a process whose parent is paused stays as a zombie.
jobtui_await_ends() {
  jobtui_turns=$(($1 * 5))
  shift
  for jobtui_pid; do
    while [ $((jobtui_turns -= 1)) -gt 0 ] && grep -q '^State:[[:space:]]*[^Z[:space:]]' "/proc/$jobtui_pid/status"; do sleep 0.2; done
  done
}

# jobtui_handlers SIGNAL PID: on each branch below PID, the first process that handles the signal.
# A shell counts only if nothing below it does: with an EXIT trap it seems to handle every signal.
jobtui_handlers() (
  PATH=$jobtui_path
  jobtui_family "$2" | awk -v top="$2" -v number="$(jobtui_signal_number "$1")" -v passed=" $(jobtui_supervisors "$2") " '
    BEGIN { split("1 2 4 8", bit) } # BusyBox may have no powers
    function handles(pid,   digit) {
      digit = substr(mask[pid], length(mask[pid]) - int((number - 1) / 4), 1)
      return int((index("0123456789abcdef", digit) - 1) / bit[(number - 1) % 4 + 1]) % 2
    }
    function visit(pid,   count, each, n, found, is_passed) {
      is_passed = index(passed, " " pid " ")
      if (pid != top && !is_passed && !is_shell[pid] && handles(pid)) { print pid; return 1 }
      count = split(children[pid], each)
      for (n = 1; n <= count; n++) found += visit(each[n])
      if (!found && pid != top && !is_passed && handles(pid)) { print pid; return 1 }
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

# jobtui_end_leftovers PID: ends what a task has left running. PID led its process group.
# They get a moment first, since one may still be writing the task's output.
jobtui_end_leftovers() {
  jobtui_left=
  ! jobtui_may_have_strays "$1" || jobtui_left=$(grep -lszxF "jobtui_mark=$jobtui_host.$$.$jobtui_position" /proc/[0-9]*/environ | cut -d/ -f3)
  for jobtui_signal in 0 0 TERM 0 0 0 0 0 0 0 0 0 KILL; do
    jobtui_is_left=
    for jobtui_pid in "-$1" $jobtui_left; do
      ! kill -s "$jobtui_signal" -- "$jobtui_pid" || jobtui_is_left=1
    done
    [ -n "$jobtui_is_left" ] && sleep 0.1 || return 0
  done
} 2>/dev/null

# Searching all processes takes longer than a short task, so this first looks at those that have begun since PID.
jobtui_may_have_strays() {
  read -r _ _ _ _ jobtui_newest </proc/loadavg || return 1
  [ "$jobtui_newest" -ge "$1" ] && [ "$jobtui_newest" -lt $(($1 + 60)) ] || return 0
  # shellcheck disable=SC2086
  [ -n "${jobtui_session:-}" ] || { read -r jobtui_line </proc/$$/stat; jobtui_session=$(set -- ${jobtui_line##*) }; echo "$4"); }
  jobtui_first=$1
  while [ "$jobtui_newest" -gt "$jobtui_first" ]; do
    if [ -O "/proc/$jobtui_newest" ] && read -r jobtui_line <"/proc/$jobtui_newest/stat"; then
      # shellcheck disable=SC2086
      set -- ${jobtui_line##*) }
      if [ "$3" -gt "$jobtui_first" ] && { [ "$4" = "$jobtui_session" ] || [ "$4" -ge "$jobtui_first" ]; }; then return 0; fi
    fi
    jobtui_newest=$((jobtui_newest - 1))
  done
  return 1
}

# Waits for the task's other processes. One may be a server that never ends, so it waits for a minute at most.
jobtui_await_feeds() (
  PATH=$jobtui_path mark=$jobtui_mark turns=300
  unset jobtui_mark
  while sleep 0.2 && [ $((turns -= 1)) -gt 0 ] && [ -z "$jobtui_stopped" ]; do
    grep -qszxF "jobtui_mark=$mark" /proc/[0-9]*/environ || exit 0
  done
)
