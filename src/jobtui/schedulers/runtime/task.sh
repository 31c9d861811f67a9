# shellcheck shell=sh disable=SC3028,SC3045,SC3047,SC2119,SC2120
# Runs one task: its setup, its command with retries, its outputs and its cleanup.
# A job script reads this, overrides the settings that it needs, and calls jobtui_main.

jobtui_script=        # the job script's name in jobtui_folder
jobtui_step=          # the step's name, in a workflow
jobtui_is_sweep=
jobtui_table=         # the tasks are in jobtui_table.0, jobtui_table.1 and so on, unless the script lists them
jobtui_retries=0
jobtui_retries_later=0 # those that the scheduler makes, each a start of its own
jobtui_relayed=       # signals for the script that the command is to get
jobtui_setup=
jobtui_command=
jobtui_cleanup=
jobtui_flags=e+       # the shell's options for the user's text, as strict.sh writes them
jobtui_has_pipes=
jobtui_has_feeds=     # the command writes into >(...), which no shell waits for
jobtui_row() { export JOBTUI_INDEX=0; }
jobtui_variables() { :; }
jobtui_prepare() { :; }

# What a scheduler's part may override. It must define jobtui_identify, which sets jobtui_position,
# jobtui_id, jobtui_start and JOBTUI_JOB from the script's arguments.
jobtui_stops_all=1    # the scheduler sends its SIGTERM to every process, not only to the script
jobtui_begin() { :; }
jobtui_end() { :; }
jobtui_on_stop() { :; }
jobtui_mind_limit() { :; }
jobtui_meet_nodes() { jobtui_prepare_node; }
jobtui_pass_on() { [ -z "$jobtui_has_parcels" ] || [ -z "$jobtui_is_waited_for" ] || (cd "$JOBTUI_RUN" && jobtui_pack_task); }
jobtui_reword_exit() { :; }

JOBTUI_RUN=${jobtui_folder:?}
JOBTUI_ATTEMPT=1
jobtui_path=$PATH:/usr/bin:/bin # a task's own PATH may lack the tools that are used here
jobtui_rows_per_file=256
jobtui_unkept_code=74 # for a task that failed although its program did not
jobtui_newline='
'
jobtui_stopped='' jobtui_task_pid='' jobtui_was_interrupted='' jobtui_loaded_table='' jobtui_traps='' jobtui_workdir=''
jobtui_cause='' # why the task failed, where its exit code does not tell; model/cause.py lists them

jobtui_say() { echo "jobtui: $*" >&2; }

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
  jobtui_locate_task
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

# jobtui_stage SOURCE...: links or downloads each into the working folder, and replaces nothing.
jobtui_stage() (
  PATH=$PATH:$jobtui_path
  for source; do
    case $source in *://*) name=$(basename -- "${source%%[?#]*}") ;; *) name=$(basename -- "$source") ;; esac
    [ -e "$name" ] || { jobtui_put_input "$source" "$name" && jobtui_note_input "$name"; }
    # shellcheck disable=SC3013
    case $source in *://*) [ -e "$name" ] ;; *) [ "$name" -ef "$source" ] ;; esac ||
      { jobtui_say "cannot put $source here as $name: it is missing, or that name is taken"; exit 1; }
  done
)

# The tasks of a sweep share one download.
jobtui_put_input() {
  case $1:${jobtui_has_folder:+$jobtui_is_sweep} in
    *://*:) jobtui_download "$1" "$2" ;;
    *://*)
      file=$JOBTUI_RUN/inputs/$(printf %s "$1" | cksum | tr ' ' -)$(printf %s "$1" | tail -c 150 | tr -c 'A-Za-z0-9' -)
      mkdir -p "${file%/*}" && { [ -e "$file" ] || jobtui_download "$1" "$file"; } && ln -s -- "$file" "$2"
      ;;
    *) [ -e "$1" ] && ln -s -- "$1" . 2>/dev/null ;;
  esac
}

jobtui_download() { curl -fsSL -o "$2.part$jobtui_id" -- "$1" && mv -- "$2.part$jobtui_id" "$2"; }

# Runs the command once and sets jobtui_status. A SIGTERM is noted when it has ended.
jobtui_attempt() {
  jobtui_cause=
  jobtui_begin_minding_memory
  trap jobtui_stopped=1 TERM
  (jobtui_start_command)
  jobtui_status=$?
  [ -z "$jobtui_has_feeds" ] || jobtui_await_feeds
  jobtui_has_run=1
  jobtui_judge_command
  jobtui_is_between_parts && return
  [ -z "$jobtui_stopped" ] || exit 143
  jobtui_is_cut_short || ! jobtui_ran_out_of_memory || jobtui_cause=out-of-memory
}

# jobtui_may_retry RETRIES. A lack of memory is tried again with more instead.
jobtui_may_retry() {
  [ "$jobtui_status$jobtui_cause" != 0 ] && [ "$JOBTUI_ATTEMPT" -le "$1" ] && [ -z "$jobtui_stopped" ] || return 1
  ! jobtui_is_cut_short && { [ "$jobtui_cause" != out-of-memory ] || [ -z "$jobtui_memory_pattern" ]; }
}

jobtui_goes_on() { jobtui_is_between_parts || jobtui_may_retry "$jobtui_retries_later"; }

# However the task ends, its results are kept, cleanup runs, and so does any EXIT trap that setup set.
# Neither runs if a result could not be kept, since they may delete its only copy.
jobtui_finish() {
  jobtui_status=$?
  jobtui_be_lenient
  trap - EXIT
  trap '' TERM
  PATH=$PATH:$jobtui_path
  jobtui_after_setup
  export JOBTUI_EXIT_CODE="$jobtui_status"
  [ -n "${jobtui_has_run:-}" ] || jobtui_judge_command
  [ "$jobtui_status$jobtui_cause" != 0out-of-memory ] || JOBTUI_EXIT_CODE=137
  if jobtui_is_cut_short; then
    [ "$jobtui_status" != 0 ] || JOBTUI_EXIT_CODE=$jobtui_checkpoint_code
    jobtui_has_parts_left || [ -n "$jobtui_stopped" ] || jobtui_cause=out-of-parts
  fi
  [ -z "$jobtui_given_data" ] || { jobtui_take_back_data; jobtui_is_data_unchanged || jobtui_cause=shared-file-changed; }
  if [ -n "$jobtui_workdir" ] && ! jobtui_keep_results; then
    jobtui_cleanup='' jobtui_traps=''
    [ "$JOBTUI_EXIT_CODE" != 0 ] || jobtui_cause=outputs-not-kept
  fi
  jobtui_is_between_parts && jobtui_leave_task "$jobtui_checkpoint_code"
  [ -z "$jobtui_cleanup" ] || { (eval "$jobtui_cleanup"); jobtui_keep_metrics; }
  [ -z "$jobtui_traps" ] || (jobtui_run_exit_trap)
  [ -n "$jobtui_cause$jobtui_stopped" ] || jobtui_is_cut_short || ! jobtui_was_killed_for_memory || jobtui_cause=out-of-memory
  [ "$jobtui_status" != 0 ] || ! jobtui_is_cut_short || [ -n "$jobtui_cause" ] || jobtui_status=$jobtui_checkpoint_code
  jobtui_leave_task "$jobtui_status"
}

# jobtui_traps is what `trap` printed. Inside an EXIT trap, older versions of bash run no second one.
jobtui_run_exit_trap() {
  [ -n "${BASH_VERSION:-}" ] || { eval "$jobtui_traps"; exit "$jobtui_status"; }
  eval "set -- $jobtui_traps"
  shift $(($# - 2))
  (exit "$jobtui_status")
  eval "$1"
}

# jobtui_leave_task STATUS. The note is for a script whose `wait` a signal has cut short, or that needs the cause.
jobtui_leave_task() {
  [ -n "$jobtui_workers" ] && [ "$JOBTUI_ATTEMPT$jobtui_cause" = 1 ] || { echo "$1 $jobtui_cause" >"$jobtui_notes.status"; } 2>/dev/null
  [ "$1" != 0 ] || [ -z "$jobtui_cause" ] || exit "$jobtui_unkept_code"
  exit "$1"
}

jobtui_be_lenient() {
  set +eux
  # shellcheck disable=SC3040
  ! jobtui_knows_pipefail || set +o pipefail
} 2>/dev/null

# The task's own shell. Call it in the background and in no condition, which would switch off a `set -e` in it.
jobtui_task() {
  jobtui_depth=${BASH_SUBSHELL:-}
  trap jobtui_finish EXIT
  trap 'exit 143' TERM
  jobtui_mark_task
  jobtui_variables
  jobtui_prepare
  jobtui_data
  jobtui_workdir=$PWD
  [ "$jobtui_step$jobtui_start" = 1 ] || jobtui_refresh "$PWD" "$JOBTUI_OUTPUTS" # other nodes have written there
  jobtui_note_old_results
  jobtui_offer_modules
  export JOBTUI_STAGE=setup # by this, `jobtui attach` tells the task's processes from the runtime's
  if [ -n "$jobtui_setup" ]; then
    [ -z "${BASH_VERSION:-}" ] || trap jobtui_take_back_exit ERR # setup may set an EXIT trap, and then fail
    jobtui_before_setup
    jobtui_restore_flags "$jobtui_flags"
    eval "$jobtui_setup"
    { jobtui_status=$?; jobtui_read_flags; jobtui_flags=$jobtui_now_flags; jobtui_be_lenient; } 2>/dev/null
    jobtui_after_setup
    [ -z "${BASH_VERSION:-}" ] || case $(trap -p ERR) in *jobtui_*) trap - ERR ;; esac
    jobtui_take_back_exit
    ! jobtui_was_killed_for_memory || jobtui_cause=out-of-memory
    [ "$jobtui_status$jobtui_cause" = 0 ] || exit "$jobtui_status"
  fi
  jobtui_own_packages
  [ -z "$jobtui_software" ] || { jobtui_enter_software && jobtui_give_generated; } || exit 1
  jobtui_meet_nodes
  if jobtui_ends_with_command; then
    jobtui_start_command
    exit
  fi
  jobtui_attempt
  while jobtui_may_retry "$jobtui_retries"; do
    jobtui_say "attempt $JOBTUI_ATTEMPT ended with exit code $jobtui_status${jobtui_cause:+ ($jobtui_cause)}; trying again"
    JOBTUI_ATTEMPT=$((JOBTUI_ATTEMPT + 1))
    echo "$JOBTUI_ATTEMPT" >"$jobtui_notes.attempts"
    jobtui_attempt
  done
  exit "$jobtui_status"
}

# Such a packed task needs no further shell around its command, which would take a fifth of a short one's time.
jobtui_ends_with_command() {
  [ -n "$jobtui_workers" ] && [ "$jobtui_retries$JOBTUI_NODES" = 01 ] &&
    [ -z "$jobtui_cleanup$jobtui_traps$jobtui_names_outputs$jobtui_has_metric_files$jobtui_memory_pattern$jobtui_has_feeds" ] &&
    [ -z "$jobtui_given_data" ]
}

# An EXIT trap that setup has set is noted, and runs after cleanup.
jobtui_take_back_exit() {
  if [ -n "${BASH_VERSION:-}" ]; then
    [ "${BASH_SUBSHELL:-}" = "$jobtui_depth" ] || return 0 # under `set -E`, subshells come here too
    jobtui_now_traps=$(trap -p EXIT)
  else # other shells forget their traps in $(...)
    trap >"$jobtui_notes.traps" && jobtui_text jobtui_now_traps <"$jobtui_notes.traps"
    PATH=$jobtui_path rm -f "$jobtui_notes.traps"
  fi
  case ${jobtui_now_traps:-} in *jobtui_finish*) ;; *) jobtui_traps=${jobtui_now_traps:-} ;; esac
  trap jobtui_finish EXIT
}

jobtui_open_task() {
  jobtui_status=1 jobtui_cause='' jobtui_attempts=1
  jobtui_count_kills
  if jobtui_is_blocked; then
    jobtui_say "task $JOBTUI_INDEX of $jobtui_required did not complete, so this one does not run"
    jobtui_cause=dependency-failed
    return 1
  fi
  [ -z "$jobtui_has_folder" ] || jobtui_open_folder || { jobtui_cause=no-folder && return 1; }
}

# Waits for the task, and sets jobtui_status, jobtui_cause and jobtui_attempts.
jobtui_await_task() {
  wait "$jobtui_task_pid" 2>/dev/null
  jobtui_status=$?
  if [ -n "$jobtui_was_interrupted" ]; then
    while kill -0 "$jobtui_task_pid"; do sleep 0.2; done 2>/dev/null
    jobtui_status=137
  fi
  if [ -s "$jobtui_notes.status" ]; then
    read -r jobtui_status jobtui_cause <"$jobtui_notes.status"
    : >"$jobtui_notes.status"
  elif jobtui_was_killed_for_memory; then
    jobtui_cause=out-of-memory
  fi
  jobtui_task_pid=''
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

jobtui_close_task() {
  if [ -z "$jobtui_has_folder" ] || [ ! -e "$jobtui_own/given" ] || jobtui_close_folder; then
    jobtui_pass_on || jobtui_cause=${jobtui_cause:-outputs-not-kept}
  else
    jobtui_say "what the task wrote could not be kept whole; it is in $jobtui_own"
    jobtui_cause=${jobtui_cause:-outputs-not-kept}
    jobtui_pass_on
  fi
  if [ -n "$jobtui_has_folder" ] && jobtui_exists "$JOBTUI_RUN/tasks/spoilt" && [ "$jobtui_cause" != no-folder ]; then
    cat "$JOBTUI_RUN/tasks/spoilt" >&2
    jobtui_cause=shared-file-changed
  fi
}

# jobtui_pack_task [MORE...], in the run's folder.
jobtui_pack_task() {
  jobtui_archive "$jobtui_parcel" "$@" "$jobtui_kept" "metrics/$jobtui_key" "tasks/$jobtui_key/written" "tasks/$jobtui_key/removed"
}

# jobtui_remark FACTS: a line of the journal with what the scheduler cannot know of this job.
jobtui_remark() {
  jobtui_clock
  [ -d "$JOBTUI_RUN/journal" ] || { [ -n "$jobtui_is_sampled" ] && ! jobtui_is_in_run_folder && mkdir "$JOBTUI_RUN/journal"; } || return 0
  jobtui_is_in_run_folder && jobtui_name=$jobtui_host || jobtui_name=$jobtui_id.$jobtui_start
  printf '{"id":"%s","started":%s,"written":%s,%s}\n' "$jobtui_job_id" "$jobtui_started" "$jobtui_now" "$1" \
    >>"$JOBTUI_RUN/journal/$jobtui_name.remarks"
}

# Sets jobtui_exit to the job's exit code, which is the program's own unless the scheduler would mistake that.
jobtui_choose_exit() {
  jobtui_exit=$jobtui_status
  if [ "$jobtui_cause" = out-of-parts ] && [ "$jobtui_status" = 0 ]; then
    jobtui_exit=$jobtui_checkpoint_code
  elif [ -n "$jobtui_cause" ] && [ "$jobtui_status" = 0 ]; then
    jobtui_exit=$jobtui_unkept_code
  fi
  jobtui_reword_exit
  [ "$jobtui_exit" != 0 ] && [ "$JOBTUI_NODE_RANK" = 0 ] || return 0
  [ "$jobtui_exit$jobtui_cause" != "$jobtui_status" ] || [ "$jobtui_start" != 1 ] || return 0
  jobtui_remark "\"job_exit_code\":$jobtui_exit,\"exit_code\":$jobtui_status,\"cause\":\"$jobtui_cause\""
}

# The scheduler is ending the job. Each process is to get one SIGTERM.
jobtui_stop() {
  [ -z "$jobtui_stopped" ] || return 0
  jobtui_stopped=1
  [ -n "$jobtui_task_pid" ] || return 0
  jobtui_on_stop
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
  if jobtui_load_task && [ -z "$jobtui_stopped" ] && jobtui_open_task && [ -z "$jobtui_stopped" ]; then
    { jobtui_task <&9 9<&- 7>&- & } 9<&0
    jobtui_task_pid=$!
    jobtui_start_sampling
    jobtui_watch_the_time
    jobtui_await_task
    jobtui_stop_watching
    jobtui_stop_sampling
  fi
  jobtui_judge_part
  [ ! -e "$jobtui_notes.late" ] || jobtui_has_completed || jobtui_cause=timeout
  [ -z "${jobtui_key:-}" ] || [ "$jobtui_cause" = dependency-failed ] || jobtui_close_task
  jobtui_mark_completion
  jobtui_choose_exit
  rm -f "$jobtui_notes".*
  jobtui_flush "$jobtui_stdout" "$jobtui_stderr"
  jobtui_end
  jobtui_hand_on_row
  exit "$jobtui_exit"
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
  [ "${1:-}" != --contained ] || jobtui_shell=/bin/sh
  [ -z "$jobtui_has_pipes" ] || jobtui_fit_shell "$jobtui_shell" "$@"
  jobtui_find_cgroup
  case ${1:-} in
    --rank | --program | --contained | --node) jobtui_enter "$@" ;;
    --packed) shift && jobtui_enter_packed_task "$@" ;;
  esac
  jobtui_identify "$@"
  jobtui_job_id=${jobtui_job_id:-$jobtui_id}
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
