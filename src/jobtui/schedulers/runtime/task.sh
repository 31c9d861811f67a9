# shellcheck shell=sh
# Runs one task: its setup, its command with retries, its outputs and its cleanup.
# A job script reads this, overrides the settings that it needs, and calls jobtui_main.

jobtui_script=        # the job script's name in jobtui_folder
jobtui_step=          # the step's name, in a workflow
jobtui_is_sweep=
jobtui_table=         # the tasks are in jobtui_table.0, jobtui_table.1 and so on, unless the script lists them
jobtui_retries=0
jobtui_memory_pattern=
jobtui_relayed=       # signals for the script that the command is to get
jobtui_setup=
jobtui_command=
jobtui_cleanup=
jobtui_row() { export JOBTUI_INDEX=0; }
jobtui_variables() { :; }
jobtui_prepare() { :; }
jobtui_outputs() { :; }

# What a scheduler's part may override. It must define jobtui_identify, which sets jobtui_position,
# jobtui_id, jobtui_start and JOBTUI_JOB from the script's arguments.
jobtui_stops_all=1    # the scheduler sends its SIGTERM to every process, not only to the script
jobtui_begin() { :; }
jobtui_end() { :; }
jobtui_meet_nodes() { jobtui_prepare_node; }

JOBTUI_RUN=${jobtui_folder:?}
JOBTUI_ATTEMPT=1
jobtui_path=$PATH:/usr/bin:/bin # a task's own PATH may lack the tools that are used here
jobtui_rows_per_file=256
jobtui_gpu_pattern='cuda|cublas|cudnn|(^|[^a-z])(gpu|hip)|rocm|resource_exhausted|torch.outofmemory'
jobtui_newline='
'
jobtui_stopped='' jobtui_task_pid='' jobtui_was_interrupted='' jobtui_loaded_table='' jobtui_traps='' jobtui_workdir=''

jobtui_say() { echo "jobtui: $*" >&2; }

# shellcheck disable=SC3028
jobtui_clock() { jobtui_now=${EPOCHSECONDS:-$(PATH=$jobtui_path date +%s)}; }

# jobtui_text NAME: sets a variable to the lines on stdin.
jobtui_text() {
  jobtui_lines=
  while IFS= read -r jobtui_line; do
    jobtui_lines=$jobtui_lines$jobtui_line$jobtui_newline
  done
  [ -n "$jobtui_lines" ] && eval "$1=\$jobtui_lines"
}

# Exports the index and the parameters of the task at jobtui_position.
jobtui_load_task() {
  jobtui_file=$jobtui_folder/$jobtui_table.$((jobtui_position / jobtui_rows_per_file))
  if [ -n "$jobtui_table" ] && [ "$jobtui_file" != "$jobtui_loaded_table" ]; then
    # shellcheck disable=SC1090
    . "$jobtui_file" || return
    jobtui_loaded_table=$jobtui_file
  fi
  JOBTUI_INDEX=
  jobtui_row "$jobtui_position"
  [ -n "$JOBTUI_INDEX" ] || { jobtui_say "there is no task $jobtui_position"; return 1; }
}

# Many sites define `module` for login shells only, so it is fetched on first use.
jobtui_offer_modules() {
  command -v module >/dev/null 2>&1 && return
  # shellcheck disable=SC1090,SC2317
  module() {
    unset -f module
    jobtui_module_flags=$-
    set +eu
    for jobtui_file in /etc/profile.d/*.sh; do
      [ ! -r "$jobtui_file" ] || . "$jobtui_file" >/dev/null 2>&1
    done
    jobtui_restore_flags "$jobtui_module_flags"
    module "$@"
  }
}

jobtui_restore_flags() {
  case $1 in *e*) set -e ;; esac
  case $1 in *u*) set -u ;; esac
  case $1 in *x*) set -x ;; esac
}

# jobtui_stage SOURCE...: links or downloads each into the working folder, and replaces nothing.
jobtui_stage() (
  PATH=$PATH:$jobtui_path
  for source; do
    case $source in
      *://*)
        name=$(basename -- "${source%%[?#]*}")
        [ -e "$name" ] || { curl -fsSL -o "$name.part$$" -- "$source" && mv -- "$name.part$$" "$name"; }
        ;;
      *)
        name=$(basename -- "$source")
        [ ! -e "$source" ] || [ -e "$name" ] || ln -s -- "$source" . 2>/dev/null
        # shellcheck disable=SC3013
        [ "$name" -ef "$source" ]
        ;;
    esac || { jobtui_say "cannot put $source here as $name: it is missing, or that name is taken"; exit 1; }
  done
)

# jobtui_keep success|failure|always PATH...: copies results into the run's outputs.
jobtui_keep() (
  case $1:$JOBTUI_EXIT_CODE in always:* | success:0 | failure:[1-9]*) shift ;; *) exit 0 ;; esac
  for path; do
    if [ ! -e "$path" ]; then
      [ "$JOBTUI_EXIT_CODE" != 0 ] || jobtui_say "no output $path"
      continue
    fi
    case /$path in //* | */../*) inside=. ;; *) inside=$(dirname -- "$path") ;; esac
    target=$JOBTUI_OUTPUTS${jobtui_step:+/$jobtui_step}${jobtui_is_sweep:+/$JOBTUI_INDEX}/$inside
    mkdir -p "$target" && cp -RLpf -- "$path" "$target/"
  done
)

jobtui_log_size() { if [ -f "$1" ]; then wc -c <"$1"; else echo 0; fi; }

jobtui_log_since() { [ ! -f "$1" ] || tail -c "+$(($2 + 1))" "$1" | tail -n 1000; }

# Whether this attempt's part of the log tells of running out of host memory.
# shellcheck disable=SC2030
jobtui_ran_out_of_memory() (
  PATH=$jobtui_path
  { jobtui_log_since "$jobtui_stdout" "$jobtui_stdout_size"; jobtui_log_since "$jobtui_stderr" "$jobtui_stderr_size"; } |
    grep -aEi -e "$jobtui_memory_pattern" | grep -aEiv "$jobtui_gpu_pattern" >/dev/null
)

# Runs the command once and sets jobtui_status. A SIGTERM is noted when it has ended.
jobtui_attempt() {
  if [ -n "$jobtui_memory_pattern" ]; then
    jobtui_stdout_size=$(PATH=$jobtui_path jobtui_log_size "$jobtui_stdout")
    jobtui_stderr_size=$(PATH=$jobtui_path jobtui_log_size "$jobtui_stderr")
  fi
  trap jobtui_stopped=1 TERM
  (jobtui_start_command)
  jobtui_status=$?
  jobtui_is_between_parts && return
  [ -z "$jobtui_stopped" ] || exit 143
  if [ "$jobtui_status" != 0 ] && [ -n "$jobtui_memory_pattern" ] && jobtui_ran_out_of_memory; then
    jobtui_status=137
  fi
}

jobtui_may_retry() {
  [ "$jobtui_status" != 0 ] && [ "$JOBTUI_ATTEMPT" -le "$jobtui_retries" ] || return 1
  jobtui_is_between_parts && return 1
  [ "$jobtui_status" != 137 ] || [ -z "$jobtui_memory_pattern" ] # that is tried again with more memory
}

# However the task ends, its outputs are kept, cleanup runs, and so does any EXIT trap that setup set.
# shellcheck disable=SC2031
jobtui_finish() {
  jobtui_status=$?
  set +eux
  trap - EXIT
  trap '' TERM
  PATH=$PATH:$jobtui_path
  jobtui_is_between_parts && jobtui_leave_task "$jobtui_checkpoint_code"
  export JOBTUI_EXIT_CODE="$jobtui_status"
  if [ -n "$jobtui_workdir" ]; then
    jobtui_last_folder=$PWD
    cd -- "$jobtui_workdir" && jobtui_outputs
    cd -- "$jobtui_last_folder" || :
  fi
  [ -z "$jobtui_cleanup" ] || (eval "$jobtui_cleanup")
  case $jobtui_traps in '' | *jobtui_finish*) ;; *) (eval "$jobtui_traps"; exit "$jobtui_status") ;; esac
  jobtui_leave_task "$jobtui_status"
}

# jobtui_leave_task STATUS. The note is for a script whose `wait` a signal has cut short.
jobtui_leave_task() {
  [ -n "$jobtui_workers" ] || { echo "$1" >"$jobtui_notes.status"; } 2>/dev/null
  exit "$1"
}

# The task's own shell. Call it in the background and in no condition, which would switch off a `set -e` in it.
jobtui_task() {
  trap jobtui_finish EXIT
  trap 'exit 143' TERM
  jobtui_mark_task
  jobtui_variables
  jobtui_prepare
  jobtui_workdir=$PWD
  jobtui_offer_modules
  export JOBTUI_STAGE=setup # by this, `jobtui attach` tells the task's processes from the runtime's
  eval "$jobtui_setup"
  { jobtui_status=$? jobtui_flags=$-; set +eux; } 2>/dev/null
  if [ -n "$jobtui_setup" ]; then
    jobtui_note_traps
    trap jobtui_finish EXIT
  fi
  [ "$jobtui_status" = 0 ] || exit "$jobtui_status"
  jobtui_meet_nodes
  jobtui_attempt
  while jobtui_may_retry; do
    jobtui_say "attempt $JOBTUI_ATTEMPT ended with exit code $jobtui_status; trying again"
    JOBTUI_ATTEMPT=$((JOBTUI_ATTEMPT + 1))
    echo "$JOBTUI_ATTEMPT" >"$jobtui_notes.attempts"
    jobtui_attempt
  done
  exit "$jobtui_status"
}

jobtui_note_traps() {
  if [ -n "${BASH_VERSION:-}" ]; then
    jobtui_traps=$(trap)
  else # other shells forget their traps in $(...)
    trap >"$jobtui_notes.traps" && jobtui_text jobtui_traps <"$jobtui_notes.traps"
    PATH=$jobtui_path rm -f "$jobtui_notes.traps"
  fi
}

# Waits for the task, and sets jobtui_status and jobtui_attempts.
jobtui_await_task() {
  wait "$jobtui_task_pid" 2>/dev/null
  jobtui_status=$?
  if [ -n "$jobtui_was_interrupted" ]; then
    while kill -0 "$jobtui_task_pid"; do sleep 0.2; done 2>/dev/null
    jobtui_status=$(cat "$jobtui_notes.status" 2>/dev/null) || jobtui_status=137
  fi
  jobtui_task_pid='' jobtui_attempts=1
  if [ -e "$jobtui_notes.attempts" ]; then
    read -r jobtui_attempts <"$jobtui_notes.attempts"
    rm -f "$jobtui_notes.attempts"
  fi
  # A scheduler that ends a job may reach the command a moment before it reaches this script.
  case $jobtui_status in
    143) [ -z "$jobtui_stops_all" ] || [ -n "$jobtui_stopped" ] || sleep 1 ;;
    137) [ -z "$jobtui_workers" ] || [ -n "$jobtui_stopped" ] || sleep 1 ;; # or it would give the task up as failed
  esac
}

# The scheduler is ending the job. Each process is to get one SIGTERM.
jobtui_stop() {
  [ -z "$jobtui_stopped" ] || return 0
  jobtui_stopped=1
  [ -n "$jobtui_task_pid" ] || return 0
  if [ -n "$jobtui_checkpoint_signal" ] && jobtui_ask_to_save; then
    return
  fi
  [ -n "$jobtui_stops_all" ] || jobtui_signal_tree TERM "$jobtui_task_pid"
}

# A job that is one task.
jobtui_run_alone() {
  jobtui_notes=$jobtui_folder/.jobtui.$jobtui_id
  exec 7>&2 # a way to the log that stays open while this shell waits
  jobtui_stdout=/proc/$$/fd/1 jobtui_stderr=/proc/$$/fd/7
  [ "$jobtui_start" = 1 ] || rm -f "$jobtui_notes".*
  for jobtui_signal in $jobtui_relayed; do
    jobtui_on "$jobtui_signal" "jobtui_signal_program $jobtui_signal \"\$jobtui_task_pid\""
  done
  jobtui_begin
  jobtui_introduce_start
  jobtui_status=1 jobtui_attempts=1
  if jobtui_load_task && [ -z "$jobtui_stopped" ]; then
    { jobtui_task <&9 9<&- 7>&- & } 9<&0
    jobtui_task_pid=$!
    jobtui_start_sampling
    [ -z "$jobtui_checkpoint_signal" ] || jobtui_watch_checkpoint
    jobtui_await_task
    jobtui_stop_watching
    jobtui_stop_sampling
  fi
  jobtui_judge_part
  rm -f "$jobtui_notes".*
  jobtui_end
  exit "$jobtui_status"
}

jobtui_introduce_start() {
  if [ "$jobtui_start" = 1 ]; then
    return
  elif [ -n "$jobtui_checkpoint_signal" ]; then
    jobtui_say "part $jobtui_start of at most $jobtui_parts"
  else
    jobtui_say "start $jobtui_start; the lines above are from earlier ones"
  fi
}

jobtui_main() {
  export JOBTUI_RUN JOBTUI_OUTPUTS="$JOBTUI_RUN/jobtui-outputs"
  case ${1:-} in
    --rank | --contained | --node) jobtui_enter "$@" ;;
  esac
  jobtui_identify "$@"
  jobtui_clock
  jobtui_started=$jobtui_now jobtui_host=$(uname -n)
  export JOBTUI_JOB JOBTUI_ATTEMPT JOBTUI_NODES JOBTUI_NODE_RANK JOBTUI_HEAD_NODE="${jobtui_head:-$jobtui_host}"
  [ -z "$jobtui_checkpoint_signal" ] || export JOBTUI_PART="$jobtui_start"
  jobtui_on TERM jobtui_stop
  if [ -n "$jobtui_workers" ]; then
    jobtui_work
  else
    jobtui_run_alone
  fi
}
