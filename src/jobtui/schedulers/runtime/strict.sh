# shellcheck shell=sh disable=SC3040,SC3045,SC3062,SC2089,SC2090
# The user's text stops at the first command that fails, in a pipe too. strict.py puts the calls of these into it.

jobtui_knows_pipefail() { [ -n "${BASH_VERSION:-}" ] || (set -o pipefail) 2>/dev/null; }

# jobtui_fit_shell SHELL ARGUMENTS...: starts the script again if this shell cannot judge a pipe.
# An old dash lacks pipefail. HTCondor leaves SIGPIPE ignored, which no shell can undo, so `yes | head` would fail.
jobtui_fit_shell() {
  [ -z "${jobtui_is_fit:-}" ] || { unset jobtui_is_fit; return; }
  jobtui_next_shell=$1 jobtui_reset=
  shift
  jobtui_knows_pipefail || { jobtui_next_shell=$(command -v bash) && jobtui_reset='env'; } || jobtui_next_shell=/bin/sh
  # shellcheck disable=SC2016
  if ! /bin/sh -c 'kill -s PIPE $$'; then
    :
  elif env --default-signal=PIPE true 2>/dev/null; then
    jobtui_reset='env --default-signal=PIPE'
  elif command -v perl >/dev/null; then
    jobtui_reset='perl -e $SIG{PIPE}="DEFAULT";exec(@ARGV)'
  fi
  [ -n "$jobtui_reset" ] || return 0
  export jobtui_is_fit=1
  # shellcheck disable=SC2086
  exec $jobtui_reset $jobtui_next_shell "$0" "$@"
}

# Sets jobtui_now_flags to the shell's options, with a + for pipefail.
jobtui_read_flags() {
  jobtui_now_flags=$-
  if [ -n "${BASH_VERSION:-}" ]; then
    [ ! -o pipefail ] || jobtui_now_flags=$-+
  else
    case $(set +o) in *'-o pipefail'*) jobtui_now_flags=$-+ ;; esac
  fi
}

jobtui_restore_flags() {
  case $1 in *+*) ! jobtui_knows_pipefail || set -o pipefail ;; esac
  case $1 in *e*) set -e ;; esac
  case $1 in *u*) set -u ;; esac
  case $1 in *x*) set -x ;; esac
}

# Switches the two options off until jobtui_resume, which passes on the status of the command before it.
jobtui_relax() {
  jobtui_read_flags
  jobtui_relaxed=$jobtui_now_flags:${jobtui_relaxed:-}
  case $jobtui_now_flags in *+) set +o pipefail ;; esac
  set +e
} 2>/dev/null

jobtui_resume() {
  set -- "$?" "${jobtui_relaxed%%:*}"
  jobtui_relaxed=${jobtui_relaxed#*:}
  case $2 in *+) set -o pipefail ;; esac
  case $2 in *e*) set -e ;; esac
  return "$1"
} 2>/dev/null

# The two shells around a pipe's writer. Each outlasts a SIGTERM for as long as the writer does.
jobtui_pipe() { jobtui_relax; trap 'exit 143' TERM; } 2>/dev/null
jobtui_write() { jobtui_resume; trap 'exit 143' TERM; } 2>/dev/null

# SIGPIPE is no failure if this pipe's reader has gone, which only a write can tell.
jobtui_piped() {
  set -- "$?"
  [ "$1" != 141 ] || { trap '' PIPE; echo || exit 0; }
  exit "$1"
} 2>/dev/null

# The calls go by these variables, so a function of the user's that is handed to another shell does without them.
jobtui_relax=jobtui_relax jobtui_resume=jobtui_resume jobtui_pipe=jobtui_pipe jobtui_write=jobtui_write jobtui_piped=jobtui_piped
