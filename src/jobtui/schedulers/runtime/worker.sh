# shellcheck shell=sh
# A job that runs many tasks, one after another. Workers share a folder:
#   claims/POSITION.TURN   made exclusively by the worker that runs the task; holds its id, then "done"
#   workers/ID             the claim that a worker holds or is about to make, then "gone" if it was stopped
#   holds.ID               how often the scheduler had held a worker when it last started, if ever
#   jobtui-cancelled/POSITION   made by jobtui
# A note that changes with each task is written over with <>, since emptying a file costs ten times as much.

jobtui_workers=
jobtui_tasks=
jobtui_group=         # what the tasks' ids start with
jobtui_task_time=     # each task's time limit, in seconds
jobtui_most_turns=3   # a task that has ended this many workers is taken to be the cause
jobtui_kill_wait=10
jobtui_empty_logs='' jobtui_dropped_at=''

# What a scheduler's part may override. It must define jobtui_queue_again, which does not return.
jobtui_live_workers() { return 1; } # prints their ids, or fails if it cannot know
jobtui_dismiss_workers() { :; }     # those that still wait in the queue
jobtui_was_held_for_memory() { return 1; }
jobtui_holds=''
jobtui_too_large=''                 # the positions of tasks that have got this worker killed for its memory

jobtui_open_pack() {
  jobtui_pack=$JOBTUI_RUN/packs/$jobtui_group
  jobtui_logs=$JOBTUI_RUN/logs
  mkdir -p "$jobtui_pack/claims" "$jobtui_pack/workers" "$jobtui_pack/jobtui-cancelled" "$jobtui_logs" "$JOBTUI_RUN/journal" || exit 70
  # One file a host: appending is atomic among one machine's processes, but not across NFS clients.
  exec 8>>"$JOBTUI_RUN/journal/$jobtui_host.tasks"
  jobtui_refresh "$jobtui_pack/claims" "$jobtui_pack/workers" # a memory retry has freed some claims
  jobtui_next=0
}

# jobtui_report STATE [MORE]: a line of the journal for the present task.
jobtui_report() {
  printf '{"id":"%s_%s","state":"%s","started":%s,"node":"%s","worker":"%s"%s}\n' \
    "$jobtui_group" "$jobtui_position" "$1" "$jobtui_task_started" "$jobtui_host" "$jobtui_id" "${2:-}" >&8
}

jobtui_report_completed() { jobtui_report completed "$1"; }

# jobtui_claim POSITION TURN: of all the workers that try, one succeeds.
jobtui_claim() {
  [ ! -e "$jobtui_pack/claims/$1.$2" ] || return 1
  [ "$jobtui_done" != 0 ] || true >"$jobtui_pack/workers/$jobtui_id" # an earlier start may have marked it as gone
  echo "$1 $2" 1<>"$jobtui_pack/workers/$jobtui_id" || exit 70
  set -C
  jobtui_claimed=0
  { echo "$jobtui_id" >"$jobtui_pack/claims/$1.$2"; } 2>/dev/null || jobtui_claimed=1
  set +C
  [ "$jobtui_claimed" = 0 ] || jobtui_exists "$jobtui_pack/claims/$1.$2" || { jobtui_say "cannot write to $jobtui_pack"; exit 70; }
  jobtui_position=$1 jobtui_turn=$2
  return "$jobtui_claimed"
}

# jobtui_is_unfinished WORKER: whether it holds a task that has not ended. Sets jobtui_held and jobtui_held_turn.
jobtui_is_unfinished() {
  { read -r jobtui_held jobtui_held_turn <"$jobtui_pack/workers/$1"; } 2>/dev/null || return 1
  jobtui_file=$jobtui_pack/claims/$jobtui_held.$jobtui_held_turn
  jobtui_exists "$jobtui_file" && [ ! -e "$jobtui_pack/claims/$jobtui_held.$((jobtui_held_turn + 1))" ] || return 1
  case $(cat "$jobtui_file") in "$1" | '') ;; *) return 1 ;; esac
}

jobtui_take_over_from() {
  jobtui_is_unfinished "$1" || return 1
  [ "$1" = "$jobtui_id" ] || jobtui_require_time
  jobtui_claim "$jobtui_held" $((jobtui_held_turn + 1))
}

# Claims the task of a worker that was stopped or killed. Sets jobtui_is_last if no task is left running.
jobtui_take_over() {
  jobtui_is_last=1 jobtui_live=unasked
  for jobtui_other in "$jobtui_pack"/workers/*; do
    jobtui_other=${jobtui_other##*/}
    jobtui_is_unfinished "$jobtui_other" || continue
    jobtui_is_last=
    if ! grep -qx gone "$jobtui_pack/workers/$jobtui_other"; then
      [ "$jobtui_live" != unasked ] || jobtui_live=$(jobtui_live_workers) || jobtui_live=unknown
      [ "$jobtui_live" != unknown ] || continue
      echo "$jobtui_live" | grep -qxF "$jobtui_other" && continue
      sleep 2 # by then its watcher has ended what it left running
      # It may have started since the scheduler was asked.
      jobtui_live=$(jobtui_live_workers) || jobtui_live=unknown
      echo "$jobtui_live" | grep -qxF -e "$jobtui_other" -e unknown && continue
    fi
    jobtui_take_over_from "$jobtui_other" && return
  done
  return 1
}

# The one that this job's earlier start left.
jobtui_take_own_task() {
  jobtui_earlier_holds=
  ! jobtui_exists "$jobtui_pack/holds.$jobtui_id" || read -r jobtui_earlier_holds <"$jobtui_pack/holds.$jobtui_id"
  [ -z "$jobtui_holds" ] || echo "$jobtui_holds" >"$jobtui_pack/holds.$jobtui_id"
  jobtui_take_over_from "$jobtui_id" || return
  ! jobtui_was_held_for_memory "$jobtui_earlier_holds" || jobtui_too_large=$jobtui_position
}

# Sets jobtui_position and jobtui_turn, or fails if there is nothing left to do.
jobtui_take_task() {
  if [ "$jobtui_done" = 0 ]; then
    jobtui_take_own_task && return
  fi
  while [ "$jobtui_next" -lt "$jobtui_tasks" ]; do
    jobtui_next=$((jobtui_next + 1))
    [ ! -e "$jobtui_pack/claims/$((jobtui_next - 1)).1" ] || continue
    jobtui_require_time
    jobtui_claim $((jobtui_next - 1)) 1 && return
  done
  jobtui_take_over
}

jobtui_mark_done() { echo "done" >>"$jobtui_pack/claims/$jobtui_position.$jobtui_turn"; }
jobtui_mark_gone() { echo gone >>"$jobtui_pack/workers/$jobtui_id"; }
jobtui_mark_failure() { : >"$jobtui_pack/failed.$jobtui_id"; }
jobtui_had_failure() { [ -e "$jobtui_pack/failed.$jobtui_id" ]; }
jobtui_is_too_large() { case " $jobtui_too_large " in *" $jobtui_position "*) ;; *) return 1 ;; esac; }
jobtui_is_cancelled() { jobtui_exists "$jobtui_pack/jobtui-cancelled/$jobtui_position"; }

# A worker with too little time for another task goes back to the queue. For its first it has all there is.
jobtui_require_time() {
  [ -n "$jobtui_deadline" ] && [ "$jobtui_done" != 0 ] || return 0
  jobtui_clock
  [ $((jobtui_now + ${jobtui_task_time:-60} + jobtui_kill_wait)) -le "$jobtui_deadline" ] || jobtui_leave_for_now
}

jobtui_stop_working() {
  jobtui_stop_watching
  jobtui_stop_sampling
  jobtui_drop_spare
  jobtui_drop_empty_logs
}

# An empty file counts against a quota like any other. Starting rm takes longer than a short task, so a worker notes
# the names of those that have ended, and removes them once a second.
jobtui_note_empty_logs() {
  [ -s "$jobtui_stdout" ] || jobtui_empty_logs="$jobtui_empty_logs ${jobtui_stdout##*/}"
  [ -s "$jobtui_stderr" ] || jobtui_empty_logs="$jobtui_empty_logs ${jobtui_stderr##*/}"
  [ "$jobtui_now" = "$jobtui_dropped_at" ] || jobtui_drop_empty_logs
}

jobtui_drop_empty_logs() {
  # shellcheck disable=SC2086
  [ -z "$jobtui_empty_logs" ] || (cd "$jobtui_logs" && PATH=$jobtui_path exec rm -f -- $jobtui_empty_logs)
  jobtui_empty_logs='' jobtui_dropped_at=$jobtui_now
}

jobtui_leave_for_now() {
  jobtui_stop_working
  jobtui_say "this worker has no time for another task, so it is queued again"
  jobtui_queue_again
}

# The watcher ends the present task when it is cancelled or a time is up, and notes why.
jobtui_mind_task() {
  { read -r jobtui_task_pid jobtui_position jobtui_task_started jobtui_done <"$jobtui_notes.task"; } 2>/dev/null || return 0
  [ -n "$jobtui_task_pid" ] || return 0
  jobtui_clock
  if [ "$jobtui_task_pid" = "${jobtui_ended_pid:-}" ]; then
    [ "$jobtui_now" -lt "$jobtui_kill_at" ] || jobtui_signal_tree KILL "$jobtui_task_pid"
  elif jobtui_find_ending; then
    jobtui_ended_pid=$jobtui_task_pid jobtui_kill_at=$((jobtui_now + jobtui_kill_wait))
    echo "$jobtui_task_pid $jobtui_ending" >"$jobtui_notes.ending"
    jobtui_signal_tree TERM "$jobtui_task_pid"
  fi
}

jobtui_find_ending() {
  if jobtui_is_cancelled; then
    jobtui_ending=cancelled
  elif [ -n "$jobtui_task_time" ]; then
    jobtui_ending=timeout
    [ $((jobtui_now - jobtui_task_started)) -gt "$jobtui_task_time" ]
  else # it has what is left of the worker's time, and another try if that was not all of it
    if [ "$jobtui_done" = 0 ]; then jobtui_ending=timeout; else jobtui_ending=interrupted; fi
    [ -n "$jobtui_deadline" ] && [ $((jobtui_now + 2 * jobtui_kill_wait)) -ge "$jobtui_deadline" ]
  fi
}

jobtui_end_orphan() {
  read -r jobtui_task_pid _ <"$jobtui_notes.task" && [ -n "$jobtui_task_pid" ] && jobtui_signal_tree KILL "$jobtui_task_pid"
}

# In a process group of its own. Without a terminal only bash can make one, so another shell starts the script again.
jobtui_start_packed_task() {
  if [ -n "${BASH_VERSION:-}" ]; then
    set -m
    { set +m; jobtui_task; } &
    set +m
  elif command -v setsid >/dev/null; then
    # shellcheck disable=SC2086
    jobtui_from=$jobtui_folder setsid $jobtui_shell "$0" --packed "$jobtui_position" "$jobtui_id" "$jobtui_start" \
      "$jobtui_host" "$$" "$jobtui_stdout" "$jobtui_stderr" &
  else
    jobtui_task &
  fi
}

jobtui_enter_packed_task() {
  jobtui_position=$1 jobtui_id=$2 jobtui_start=$3 jobtui_host=$4 jobtui_script_pid=$5 jobtui_stdout=$6 jobtui_stderr=$7
  jobtui_notes=$jobtui_folder/.jobtui.$jobtui_id
  unset jobtui_from
  jobtui_load_task || exit
  jobtui_task
}

jobtui_run_packed_task() {
  jobtui_stdout=$jobtui_logs/${jobtui_group}_$jobtui_position.out
  jobtui_stderr=$jobtui_logs/${jobtui_group}_$jobtui_position.err
  jobtui_report running
  jobtui_see_task_through </dev/null >>"$jobtui_stdout" 2>>"$jobtui_stderr" 8>&-
  jobtui_clock
  [ "$jobtui_ending" = interrupted ] || jobtui_note_empty_logs
}

jobtui_see_task_through() {
  ! jobtui_open_task || jobtui_run_in_folder
  # A program may answer the worker's SIGTERM with exit code 0, which is not success.
  [ -z "$jobtui_stopped" ] || jobtui_ending=${jobtui_ending:-interrupted}
  jobtui_close_task
}

jobtui_run_in_folder() {
  jobtui_start_packed_task
  jobtui_task_pid=$!
  jobtui_last_pid=$jobtui_task_pid
  echo "$jobtui_task_pid $jobtui_position $jobtui_task_started $jobtui_done" 1<>"$jobtui_notes.task"
  [ -z "$jobtui_stopped" ] || jobtui_signal_tree TERM "$jobtui_task_pid" # it came before there was a task to stop
  jobtui_await_task
  jobtui_end_leftovers "$jobtui_last_pid"
  echo 1<>"$jobtui_notes.task"
  if [ -e "$jobtui_notes.ending" ]; then
    read -r jobtui_pid jobtui_ending <"$jobtui_notes.ending"
    [ "$jobtui_pid" = "$jobtui_last_pid" ] || jobtui_ending=
    rm -f "$jobtui_notes.ending"
  fi
}

# Runs the task that was taken, or finds that it must not run. Sets jobtui_status, and jobtui_ending if it was cut short.
jobtui_do_task() {
  jobtui_clock
  jobtui_task_started=$jobtui_now jobtui_ending='' jobtui_status=1 jobtui_cause='' jobtui_attempts=1
  jobtui_load_task || exit 70
  if jobtui_is_cancelled; then
    jobtui_ending=cancelled
  elif jobtui_is_blocked; then
    jobtui_ending=dependency-failed
  elif jobtui_is_too_large; then
    jobtui_ending=out-of-memory
  elif [ "$jobtui_turn" -gt "$jobtui_most_turns" ]; then
    jobtui_ending=ends-workers
  else
    jobtui_run_packed_task
  fi
}

jobtui_record_task() {
  jobtui_clock
  jobtui_facts=",\"ended\":$jobtui_now,\"attempts\":$jobtui_attempts"
  jobtui_mark_completion
  case $jobtui_ending:$jobtui_status$jobtui_cause in
    interrupted:*) jobtui_report pending; jobtui_mark_gone; return ;;
    :0) jobtui_report_completed "$jobtui_facts,\"exit_code\":0" ;;
    :*) jobtui_report failed "$jobtui_facts,\"exit_code\":$jobtui_status${jobtui_cause:+,\"cause\":\"$jobtui_cause\"}" ;;
    cancelled:*) jobtui_report cancelled "$jobtui_facts" ;;
    dependency-failed:*) jobtui_report cancelled ",\"ended\":$jobtui_now,\"cause\":\"$jobtui_ending\""; jobtui_mark_done; return ;;
    *) jobtui_report failed "$jobtui_facts,\"cause\":\"$jobtui_ending\"" ;;
  esac
  [ "$jobtui_ending:$jobtui_status$jobtui_cause" = :0 ] || jobtui_mark_failure
  jobtui_mark_done
  jobtui_hand_on_row
}

# It exits with 1 if one of its tasks did not complete, with 70 if it could not do its work, and with 75 if stopped.
jobtui_work() {
  jobtui_notes=$jobtui_folder/.jobtui.$jobtui_id jobtui_done=0 jobtui_is_last=
  rm -f "$jobtui_notes".*
  jobtui_begin
  jobtui_open_pack
  jobtui_find_deadline
  jobtui_watch jobtui_mind_task jobtui_end_orphan
  jobtui_start_sampling
  while [ -z "$jobtui_stopped" ] && jobtui_take_task; do
    jobtui_do_task
    jobtui_record_task
    jobtui_done=$((jobtui_done + 1))
    [ "$jobtui_ending" != interrupted ] || [ -n "$jobtui_stopped" ] || jobtui_leave_for_now
  done
  jobtui_stop_working
  rm -f "$jobtui_notes".*
  if [ -n "$jobtui_stopped" ]; then
    jobtui_status=75
  elif jobtui_had_failure; then
    jobtui_status=1
  else
    jobtui_status=0
  fi
  [ -z "$jobtui_is_last" ] || jobtui_dismiss_workers
  jobtui_attempts=1 jobtui_exit=$jobtui_status
  jobtui_end
  exit "$jobtui_status"
}
