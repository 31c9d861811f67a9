# shellcheck shell=sh
# Without shared files: what a job carries from one start to the next.
# It leaves as the file jobtui-carry. After an exit it returns as jobtui-carried.*, and after an eviction as it left.

jobtui_carries=
jobtui_brings_usage= # the submit file has HTCondor take the samples home
jobtui_stay=1800 # seconds; a worker's logs and outputs come home only when it leaves

# Call it in the script of a job that runs in a sandbox.
jobtui_in_sandbox() {
  jobtui_begin() { jobtui_enter_sandbox; }
  jobtui_end() { jobtui_leave_sandbox; }
  jobtui_open_pack() { jobtui_open_slice; }
  jobtui_take_task() { jobtui_take_from_slice; }
  jobtui_mark_done() { jobtui_next=$((jobtui_position + jobtui_workers)); jobtui_note_slice; }
  jobtui_mark_gone() { :; }
  jobtui_mark_failure() { jobtui_failed=1; }
  jobtui_had_failure() { [ "$jobtui_failed" = 1 ]; }
  jobtui_usage_file() {
    case $jobtui_brings_usage:$jobtui_workers in
      :*) echo "$jobtui_notes.usage" ;;
      *:) echo "$JOBTUI_RUN/.jobtui-usage" ;;
      *) echo "$JOBTUI_RUN/.jobtui-usage/$jobtui_group-$jobtui_id-$jobtui_start" ;;
    esac
  }
}

# HTCondor holds a job that lacks one of its outputs.
jobtui_make_usage_output() {
  case $jobtui_brings_usage:$jobtui_workers in
    :*) ;;
    *:) true >>"$JOBTUI_RUN/.jobtui-usage" ;;
    *) mkdir -p "$JOBTUI_RUN/.jobtui-usage" ;;
  esac
}

# What other tasks kept must not travel back, where it could replace something newer.
jobtui_enter_sandbox() {
  mkdir -p "$JOBTUI_OUTPUTS" "$JOBTUI_RUN/.jobtui-state"
  jobtui_make_usage_output
  find "$JOBTUI_OUTPUTS" -type f -print0 >"$JOBTUI_RUN/.jobtui-state/given"
  [ -z "$jobtui_carries" ] || [ -n "$jobtui_workers" ] || jobtui_unpack
}

jobtui_leave_sandbox() {
  jobtui_make_usage_output
  [ -z "$jobtui_carries" ] || [ -n "$jobtui_workers" ] || jobtui_pack_up
  xargs -0 rm -f <"$JOBTUI_RUN/.jobtui-state/given"
  rm -rf "$JOBTUI_RUN/.jobtui-state"
}

jobtui_start_of() { tar -xOf "$1" ./.jobtui-state/start 2>/dev/null || echo 0; }

# Takes the later of the two that may have come, and repeats the logs in it.
jobtui_unpack() (
  cd "$JOBTUI_RUN" || exit
  # Inputs are told by their contents, since they are dated by another machine's clock.
  [ -z "$jobtui_checkpoint_signal" ] || find . -type f -exec cksum {} + >.jobtui-state/inputs
  set -- jobtui-carried.*
  if [ "$(jobtui_start_of "$1")" -gt "$(jobtui_start_of jobtui-carry)" ]; then
    mv "$1" jobtui-carry
  elif [ -s "$1" ] && [ "$(jobtui_start_of "$1")" = 0 ]; then # a rerun's, from the run that it repeats
    tar -xf "$1" --exclude ./jobtui-outputs
  fi
  rm -f jobtui-carried.*
  [ -s jobtui-carry ] && [ "$jobtui_start" != 1 ] || { : >jobtui-carry; exit; }
  tar -xf jobtui-carry
  cat .jobtui-state/stdout
  cat .jobtui-state/stderr >&2
)

# Carries the logs, and for a task that checkpoints every file that it made or changed.
jobtui_pack_up() (
  cd "$JOBTUI_RUN" || exit
  : >jobtui-carry
  [ "$jobtui_status" != 0 ] || [ -n "$jobtui_stopped" ] || exit
  echo "$jobtui_start" >.jobtui-state/start
  cat _condor_stdout >.jobtui-state/stdout
  cat _condor_stderr >.jobtui-state/stderr
  {
    printf './.jobtui-state/%s\n' start stdout stderr
    [ -z "$jobtui_checkpoint_signal" ] || jobtui_own_files
  } | tar -cf jobtui-carry -T -
)

jobtui_own_files() {
  find . -type f ! -path './.jobtui*' ! -name 'jobtui-carry' ! -name '_condor_*' ! -name '.*.ad' ! -name .chirp.config \
    ! -path './.condor_*' -exec cksum {} + | grep -vxFf .jobtui-state/inputs | cut -d' ' -f3-
}

# Workers cannot share claims here, so each has every jobtui_workers-th task. Its journal is its streamed stdout.
jobtui_open_slice() {
  jobtui_pack=$JOBTUI_RUN jobtui_logs=$JOBTUI_RUN/jobtui-logs
  mkdir -p "$jobtui_pack/jobtui-cancelled" "$jobtui_logs"
  exec 8>&1
  jobtui_next=$jobtui_position jobtui_failed=0
  for jobtui_file in "$JOBTUI_RUN"/jobtui-carried.*; do
    [ ! -s "$jobtui_file" ] || read -r jobtui_next jobtui_failed <"$jobtui_file"
  done
  jobtui_note_slice
}

jobtui_note_slice() { echo "$jobtui_next $jobtui_failed" >"$JOBTUI_RUN/jobtui-carry"; }

jobtui_take_from_slice() {
  [ "$jobtui_next" -lt "$jobtui_tasks" ] || return 1
  jobtui_require_time
  jobtui_clock
  [ "$jobtui_done" = 0 ] || [ $((jobtui_now - jobtui_started)) -lt "$jobtui_stay" ] || jobtui_leave_for_now
  jobtui_position=$jobtui_next jobtui_turn=1
}
