# shellcheck shell=sh
# A task that outlives the time limit: it is asked to save, and is queued again as its next part.

jobtui_checkpoint_signal=
jobtui_checkpoint_before=120
jobtui_checkpoint_code=85
jobtui_parts=10
jobtui_job_time=      # the job's time limit, in seconds
jobtui_was_asked='' jobtui_continues='' jobtui_is_short='' jobtui_has_next_part=''

# What a scheduler's part may override.
jobtui_is_preempted() { return 1; }
jobtui_ask_other_nodes() { return 1; }

# Sets jobtui_deadline, or leaves it empty where the job has no known limit.
jobtui_find_deadline() { jobtui_deadline=${jobtui_job_time:+$((jobtui_started + jobtui_job_time))}; }

jobtui_watch_the_time() {
  if [ -z "$jobtui_checkpoint_signal" ]; then
    [ -z "${jobtui_minds_limit:-}" ] || jobtui_watch jobtui_mind_limit
    return
  fi
  jobtui_find_deadline
  jobtui_watch jobtui_mind_the_time
  [ "$jobtui_checkpoint_signal" = TERM ] || jobtui_on "$jobtui_checkpoint_signal" jobtui_ask_to_save
}

# The last quarter is kept for queueing again. The last part is left to the scheduler's own limit.
jobtui_mind_the_time() {
  [ -n "$jobtui_deadline" ] || return 0
  jobtui_clock
  [ "$jobtui_now" -lt $((jobtui_deadline - jobtui_checkpoint_before)) ] || jobtui_ask_to_save
  [ "$jobtui_now" -ge $((jobtui_deadline - jobtui_checkpoint_before / 4)) ] || return 0
  if [ -z "${jobtui_has_told:-}" ]; then
    jobtui_has_told=1
    jobtui_say "nothing answered the signal $jobtui_checkpoint_signal"
    jobtui_remark "\"unanswered_part\":$jobtui_start"
  fi
  jobtui_has_parts_left || { jobtui_mind_limit; return; }
  jobtui_say "the time is up, so this part is ended; the next starts from what the program last saved"
  : >"$jobtui_notes.cut"
  jobtui_signal_tree KILL "$jobtui_task_pid"
  exit
}

jobtui_has_parts_left() { [ "$jobtui_start" -lt "$jobtui_parts" ]; }

# Signals the program, once. It fails while no process handles the signal, which may yet change.
jobtui_ask_to_save() {
  if [ -n "$jobtui_stopped" ] && [ -n "$jobtui_stops_all" ] && [ "$jobtui_checkpoint_signal" = TERM ]; then
    return 0 # it has had it from the scheduler
  fi
  : >"$jobtui_notes.asked"
  [ -z "$jobtui_launcher$jobtui_is_contained" ] || return 0
  (set -C; : >"$jobtui_notes.sending") 2>/dev/null || return 0 # the watcher and a trap may both come here
  jobtui_ask_other_nodes || jobtui_ask_program "$jobtui_task_pid" || { rm -f "$jobtui_notes.sending"; return 1; }
}

# jobtui_ask_program PID. torchrun ends all of its ranks when one exits, so it is paused while they save.
jobtui_ask_program() {
  jobtui_pids=$(jobtui_handlers "$jobtui_checkpoint_signal" "$1")
  [ -n "$jobtui_pids" ] || return 1
  jobtui_paused=$(jobtui_supervisors "$1")
  : >"$jobtui_notes.sent"
  # shellcheck disable=SC2086
  {
    [ -z "$jobtui_paused" ] || kill -s STOP $jobtui_paused
    kill -s "$jobtui_checkpoint_signal" $jobtui_pids
    [ -z "$jobtui_paused" ] || { jobtui_await_ends $((jobtui_checkpoint_before / 2)) $jobtui_pids; kill -s CONT $jobtui_paused; }
  } 2>/dev/null
  return 0
}

# Before each command of the user's text. What follows a program that has saved and exited with 0 would take its work
# for finished. A text that handles the signal or the failure itself goes on. The argument only keeps $_ as it is.
# shellcheck disable=SC3045,SC3047
jobtui_stop_if_saved() {
  set -- "$?"
  [ -e "$jobtui_notes.sent" ] && [ -z "$(jobs -pr)$jobtui_text_goes_on" ] || return 0
  jobtui_text_goes_on=1
  case $1:$(trap -p "$jobtui_checkpoint_signal") in 0: | "0:trap -- 'exit 143' SIGTERM") exit 0 ;; esac
} 2>/dev/null
jobtui_text_goes_on=

# In a rank or a container: passes the request on when its note appears.
jobtui_pass_on_request() {
  [ -z "$jobtui_was_asked" ] && jobtui_exists "$jobtui_notes.asked" || return 0
  jobtui_ask_program "$$" && jobtui_was_asked=1
}

# In the task's shell, when its command has ended. Once the signal has gone out, no exit code shows that the work is
# finished or has failed. It is judged once, since the signal may also reach what runs after the command.
jobtui_judge_command() {
  jobtui_is_short='' jobtui_has_next_part=''
  [ -n "$jobtui_checkpoint_signal" ] || return 0
  jobtui_refresh "$jobtui_notes"
  if [ "$jobtui_status" = "$jobtui_checkpoint_code" ] || [ -e "$jobtui_notes.sent" ] || [ -e "$jobtui_notes.saved" ]; then
    jobtui_is_short=1
  fi
  jobtui_has_parts_left && ! jobtui_exists "$JOBTUI_RUN/cancelled" || return 0
  if [ -n "$jobtui_stopped" ]; then
    jobtui_is_preempted
  else # Slurm begins a grace time by ending the steps, and not the script
    [ -n "$jobtui_is_short" ] || { [ "$jobtui_status" != 0 ] && jobtui_is_preempted; }
  fi && jobtui_is_short=1 jobtui_has_next_part=1
}

jobtui_is_cut_short() { [ -n "$jobtui_is_short" ]; }
jobtui_is_between_parts() { [ -n "$jobtui_has_next_part" ]; }

# Sets jobtui_continues if the task that has just ended is to be queued again.
jobtui_judge_part() {
  [ -n "$jobtui_checkpoint_signal" ] || return 0
  [ ! -e "$jobtui_notes.cut" ] || [ "$jobtui_status" = 0 ] || jobtui_status=$jobtui_checkpoint_code jobtui_cause=''
  if [ "$jobtui_cause" = out-of-parts ]; then
    jobtui_say "it is not finished after $jobtui_parts parts"
  elif [ "$jobtui_status" = "$jobtui_checkpoint_code" ] && jobtui_has_parts_left; then
    jobtui_continues=1
  fi
}
