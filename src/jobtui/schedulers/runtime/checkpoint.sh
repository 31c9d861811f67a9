# shellcheck shell=sh
# A task that outlives the time limit: it is asked to save, and is queued again as its next part.

jobtui_checkpoint_signal=
jobtui_checkpoint_before=120
jobtui_checkpoint_code=85
jobtui_parts=10
jobtui_job_time=      # the job's time limit, in seconds
jobtui_was_asked='' jobtui_continues=''

# What a scheduler's part may override.
jobtui_is_preempted() { return 1; }
jobtui_ask_other_nodes() { return 1; }

# Sets jobtui_deadline, or leaves it empty where the job has no known limit.
jobtui_find_deadline() { jobtui_deadline=${jobtui_job_time:+$((jobtui_started + jobtui_job_time))}; }

jobtui_watch_checkpoint() {
  jobtui_find_deadline
  jobtui_watch jobtui_mind_the_time
  [ "$jobtui_checkpoint_signal" = TERM ] || jobtui_on "$jobtui_checkpoint_signal" jobtui_ask_to_save
}

jobtui_mind_the_time() {
  [ -n "$jobtui_deadline" ] || return 0
  jobtui_clock
  [ "$jobtui_now" -lt $((jobtui_deadline - jobtui_checkpoint_before)) ] || jobtui_ask_to_save
  # The last quarter is kept for queueing again. The last part is left to the scheduler's own limit.
  if [ "$jobtui_now" -ge $((jobtui_deadline - jobtui_checkpoint_before / 4)) ] && jobtui_has_parts_left; then
    jobtui_say "the time is up, so this part is ended; the next starts from what the program last saved"
    : >"$jobtui_notes.cut"
    jobtui_signal_tree KILL "$jobtui_task_pid"
    exit
  fi
}

jobtui_has_parts_left() { [ "$jobtui_start" -lt "$jobtui_parts" ]; }

# Signals the program, once. It fails while no process handles the signal, which may yet change.
jobtui_ask_to_save() {
  if [ -n "$jobtui_stopped" ] && [ -n "$jobtui_stops_all" ] && [ "$jobtui_checkpoint_signal" = TERM ]; then
    return 0 # it has had it from the scheduler
  fi
  : >"$jobtui_notes.asked"
  [ -z "$jobtui_launcher$jobtui_is_contained" ] || return 0
  (set -C; : >"$jobtui_notes.sent") 2>/dev/null || return 0 # the watcher and a trap may both come here
  jobtui_ask_other_nodes || jobtui_signal_program "$jobtui_checkpoint_signal" "$jobtui_task_pid" ||
    { rm -f "$jobtui_notes.sent"; return 1; }
}

# In a rank or a container: passes the request on when its note appears.
jobtui_pass_on_request() {
  [ -z "$jobtui_was_asked" ] && [ -e "$jobtui_notes.asked" ] || return 0
  jobtui_signal_program "$jobtui_checkpoint_signal" "$$" && jobtui_was_asked=1
}

# In the task's shell: whether the command ended in order to go on later. It may correct jobtui_status.
jobtui_is_between_parts() {
  [ -n "$jobtui_checkpoint_signal" ] || return 1
  if [ "$jobtui_status" = 0 ] && [ -e "$jobtui_notes.saved" ]; then
    jobtui_status=$jobtui_checkpoint_code
  elif [ -e "$jobtui_notes.asked" ] && [ "$jobtui_status" -gt 128 ]; then # it saved, and let the signal end it
    [ "$(kill -l "$jobtui_status" 2>/dev/null)" != "$jobtui_checkpoint_signal" ] || jobtui_status=$jobtui_checkpoint_code
  fi
  jobtui_has_parts_left && [ ! -e "$JOBTUI_RUN/cancelled" ] || return 1
  if [ -n "$jobtui_stopped" ]; then
    jobtui_is_preempted
  else # Slurm begins a grace time by ending the steps, and not the script
    [ "$jobtui_status" = "$jobtui_checkpoint_code" ] || { [ "$jobtui_status" != 0 ] && jobtui_is_preempted; }
  fi
}

# Sets jobtui_continues if the task that has just ended is to be queued again.
jobtui_judge_part() {
  [ -n "$jobtui_checkpoint_signal" ] || return 0
  [ ! -e "$jobtui_notes.cut" ] || [ "$jobtui_status" = 0 ] || jobtui_status=$jobtui_checkpoint_code
  if [ "$jobtui_status" != "$jobtui_checkpoint_code" ]; then
    return
  elif jobtui_has_parts_left; then
    jobtui_continues=1
  else
    jobtui_say "it is not finished after $jobtui_parts parts" # diagnose.py looks for this
  fi
}
