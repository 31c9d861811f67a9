# shellcheck shell=sh
# Without shared files, a job keeps a small run folder of its own, and HTCondor carries files to and from it:
#   in:  jobtui-code.*.tar, the parcels of the steps before, the inputs, and what this job carried from its last start
#   out: jobtui-home/, which is laid over the run's folder. After a hold or an eviction it waits in the spool instead,
#        and comes back with the next start.
# A parcel is an archive of one task's files. Unlike HTCondor's transfer, it keeps times and links.

jobtui_sandbox=
jobtui_brings_usage=  # the submit file has HTCondor take the samples home
jobtui_returns=       # what HTCondor takes to the working folder too: `top` files, or those that `native` lists
jobtui_minds_limit=   # the submit file holds a job that exits with jobtui_late_code
jobtui_late_code=76
jobtui_stay=1800      # seconds; a worker's logs and outputs come home only when it leaves
jobtui_stop_wait=30   # seconds that a stopped task gets, so that there is time left to pack up
jobtui_home_parts='jobtui-outputs metrics logs journal parcels completed carry' # in the order in which they are rescued

# Call it in the script of a job that runs in a sandbox.
# shellcheck disable=SC2317
jobtui_in_sandbox() {
  jobtui_sandbox=$jobtui_folder JOBTUI_RUN=$jobtui_folder/.jobtui-run jobtui_has_folder=1
  jobtui_is_in_run_folder() { return 1; }
  jobtui_entered_folder() { export _CONDOR_SCRATCH_DIR="$JOBTUI_PROJECT"; } # scripts take it for where they start
  jobtui_begin() { jobtui_load_task && jobtui_enter_sandbox || exit 70; }
  jobtui_end() { jobtui_leave_sandbox || exit 70; }
  jobtui_pass_on() { jobtui_send_task; }
  jobtui_on_stop() { jobtui_end_soon; }
  jobtui_open_pack() { jobtui_open_slice; }
  jobtui_take_task() { jobtui_take_from_slice; }
  jobtui_report_completed() { jobtui_report_on_node "$1"; }
  jobtui_mark_done() { jobtui_next=$((jobtui_position + jobtui_workers)); jobtui_note_slice; }
  jobtui_mark_gone() { :; }
  jobtui_mark_failure() { jobtui_failed=1; }
  jobtui_had_failure() { [ "$jobtui_failed" = 1 ]; }
  jobtui_usage_file() {
    case $jobtui_brings_usage:$jobtui_workers in
      :*) echo "$jobtui_notes.usage" ;;
      *:) echo "$jobtui_sandbox/.jobtui-usage" ;;
      *) echo "$jobtui_sandbox/.jobtui-usage/$jobtui_group-$jobtui_id-$jobtui_start" ;;
    esac
  }
}

# HTCondor holds a job that lacks one of its outputs.
jobtui_make_outputs() {
  mkdir -p jobtui-home jobtui-top || return
  case $jobtui_brings_usage:$jobtui_workers in
    :*) ;;
    *:) true >>.jobtui-usage ;;
    *) mkdir -p .jobtui-usage ;;
  esac
}

# jobtui_start_of ARCHIVE: which start of this job packed it, or 0.
jobtui_start_of() {
  tar -xOf "$1" state/start 2>/dev/null | { read -r id start && [ "$id" = "$jobtui_id" ] && echo "$start" || echo 0; }
}

jobtui_enter_sandbox() {
  jobtui_know_tools
  jobtui_carry=$jobtui_parcel # a job that is one task carries that task's parcel
  [ -z "$jobtui_workers" ] || jobtui_carry=carry/jobtui-carried.${jobtui_step:-job}.$jobtui_position
  (
    cd "$jobtui_sandbox" && jobtui_make_outputs && mkdir -p "$JOBTUI_OUTPUTS" || exit
    for archive in jobtui-code.*.tar jobtui-step.*/*.tar jobtui-rows/*.tar; do jobtui_unpack "$archive" "$JOBTUI_RUN" || exit; done
    [ ! -d jobtui-rows/completed ] || jobtui_link_to "$JOBTUI_RUN" jobtui-rows/completed || exit
    rm -rf jobtui-code.*.tar jobtui-step.* jobtui-rows "$JOBTUI_RUN/state" && true >"$JOBTUI_RUN/unpacked"
    carried=${jobtui_carry##*/}
    spooled_start=$(jobtui_start_of "jobtui-home/$jobtui_carry")
    if [ "$spooled_start" != 0 ] && [ "$spooled_start" -ge "$(jobtui_start_of "$carried")" ]; then
      mv -f "jobtui-home/$jobtui_carry" "$carried" && jobtui_link_to "$JOBTUI_RUN" jobtui-home/. || exit
    fi
    rm -rf jobtui-home && mkdir jobtui-home || exit
    jobtui_unpack "$carried" "$JOBTUI_RUN" && mkdir -p "$JOBTUI_RUN/state" || exit
    if [ -z "$jobtui_workers" ] && [ "$(jobtui_start_of "$carried")" != 0 ]; then
      cat "$JOBTUI_RUN/state/stdout"
      cat "$JOBTUI_RUN/state/stderr" >&2
    fi
    rm -f "$carried"
  )
}

# jobtui_take_inputs SOURCE...: HTCondor has brought all but those that are in the task's folder already.
jobtui_take_inputs() (
  PATH=$PATH:$jobtui_path
  image=$(jobtui_job_attribute ContainerImage | tr -d '"')
  for path in "$jobtui_sandbox"/* "$jobtui_sandbox"/.[!.]*; do
    name=${path##*/}
    case $name in
      jobtui-* | jobtui.sh | .jobtui* | "${0##*/}" | "${jobtui_table:-/}".[0-9]* | "${image##*/}") continue ;;
      .*.ad | .*.ad.tmp | .chirp.config) continue ;; # HTCondor renews an ad by renaming, at any moment
      _condor_* | .condor_* | condor_exec.* | .docker_* | docker_stderror | x509up_* | .ssh_to_job*) continue ;;
    esac
    # shellcheck disable=SC3013
    if [ ! -e "$path" ] || [ "$path" -ef /tmp ] || [ "$path/tmp" -ef /var/tmp ] || [ "$path" -ef "${X509_USER_PROXY:-}" ]; then
      continue
    elif [ -n "$jobtui_workers" ]; then
      chmod -R a-w "$path" 2>/dev/null # its tasks share it, and nothing of it goes home
      jobtui_stage "$path" || exit
    elif [ ! -e "$name" ] || [ "$jobtui_start" = 1 ]; then
      rm -rf "./$name" && mv -- "$path" . && jobtui_note_input "$name" || exit
    fi
  done
  jobtui_stage "$@"
)

# A stopped job's files are taken only if its script ends before the pool's patience does.
jobtui_end_soon() {
  [ -z "$jobtui_checkpoint_signal" ] || jobtui_stop_wait=$((jobtui_checkpoint_before * 3 / 4))
  { sleep "$jobtui_stop_wait" && jobtui_signal_tree KILL "$jobtui_task_pid"; } </dev/null >/dev/null 2>&1 7>&- 8>&- &
}

# A job that is held for its time sends nothing home, so the task is stopped a moment before that.
jobtui_mind_limit() {
  [ -n "$jobtui_minds_limit" ] || return 0
  jobtui_limit=${jobtui_limit:-$(jobtui_job_attribute AllowedExecuteDuration)}
  case $jobtui_limit in '' | *[!0-9]*) jobtui_limit=$jobtui_job_time ;; esac
  jobtui_margin=$((jobtui_limit < 100 ? 2 : jobtui_limit > 3000 ? 60 : jobtui_limit / 50))
  jobtui_clock
  jobtui_left=$((jobtui_started + jobtui_limit - jobtui_now))
  if [ -e "$jobtui_notes.late" ]; then
    [ "$jobtui_left" -ge $((jobtui_margin / 2)) ] || jobtui_signal_tree KILL "$jobtui_task_pid"
  elif [ "$jobtui_left" -lt "$jobtui_margin" ]; then
    : >"$jobtui_notes.late"
    jobtui_say "the time is up"
    jobtui_signal_tree TERM "$jobtui_task_pid"
  fi
}

# A completed task's files go home as they are. Those of any other may yet change, so they go in its parcel alone.
jobtui_send_task() {
  [ -d "$jobtui_own/written" ] || [ -e "$jobtui_own/removed" ] || [ -d "$JOBTUI_RUN/$jobtui_kept" ] ||
    [ -z "$jobtui_workers" ] || return 0
  (
    cd "$JOBTUI_RUN" || exit
    if [ -z "$jobtui_workers" ]; then
      jobtui_show_returns
      jobtui_note_start
    fi
    if jobtui_is_needed_later && [ "$JOBTUI_NODE_RANK" = 0 ]; then
      if [ -n "$jobtui_workers" ]; then jobtui_pack_task; else jobtui_pack_task state; fi || exit
    elif [ "$JOBTUI_NODE_RANK" = 0 ] && [ -z "$jobtui_workers" ] || [ -e "state/has-parcel.$JOBTUI_INDEX" ]; then
      jobtui_archive "$jobtui_parcel" || exit # an empty one takes the place of that from its last start
    fi
    jobtui_has_completed || jobtui_unpublish
    if jobtui_is_interrupted; then true >"state/has-parcel.$JOBTUI_INDEX"; else jobtui_free_folder; fi
  )
}

jobtui_is_interrupted() { [ -n "$jobtui_workers" ] && { [ "$jobtui_ending" = interrupted ] || [ -n "$jobtui_stopped" ]; }; }

jobtui_free_folder() { [ "$jobtui_spare" = "$jobtui_own" ] || rm -rf "$jobtui_own"; }

jobtui_note_start() {
  echo "$jobtui_id $jobtui_start" >state/start
  if [ -n "$jobtui_workers" ] || jobtui_has_completed; then return; fi
  cat "$jobtui_sandbox/_condor_stdout" >state/stdout
  cat "$jobtui_sandbox/_condor_stderr" >state/stderr
} 2>/dev/null

jobtui_show_returns() {
  set -- "$jobtui_own/written"
  [ -d "$1" ] || set -- "$JOBTUI_RUN/$jobtui_kept"
  if [ "$jobtui_returns" = listed ]; then
    [ ! -d "$1" ] || jobtui_link_to "$jobtui_sandbox" "$1/."
  elif [ "$jobtui_returns" = top ] && [ -z "$jobtui_stopped" ]; then
    for jobtui_file in "$1"/* "$1"/.[!.]*; do
      [ ! -f "$jobtui_file" ] || [ -L "$jobtui_file" ] || jobtui_link_to "$jobtui_sandbox/jobtui-top" "$jobtui_file"
    done
  fi
}

# What the steps before kept must not travel back, and a link or an unreadable file would get the job held.
jobtui_leave_sandbox() (
  cd "$JOBTUI_RUN" || exit
  if [ -n "$jobtui_workers" ]; then
    jobtui_note_start
    jobtui_archive "$jobtui_carry" state "tasks/${jobtui_step:-job}" || exit
  fi
  for step in $jobtui_earlier; do
    rm -rf "metrics/${step%:*}"
    find "jobtui-outputs/${step%:*}" ! -type d ! -newer unpacked -exec rm -f {} +
    find "jobtui-outputs/${step%:*}" -depth -type d -exec rmdir {} +
  done 2>/dev/null
  cd "$jobtui_sandbox" && jobtui_make_outputs || exit
  for part in $jobtui_home_parts; do [ ! -d "$JOBTUI_RUN/$part" ] || mv "$JOBTUI_RUN/$part" jobtui-home || exit; done
  chmod -R u+rwX jobtui-home && find jobtui-home ! -type f ! -type d -exec rm -f {} +
)

# jobtui_rescue SPOOL JOB: for the access point. It brings home what a held job left there, unless that is out of date.
jobtui_rescue() (
  jobtui_id=$2
  cd "$1/jobtui-home" 2>/dev/null || exit 0
  for carry in carry/* parcels/*/*.tar; do [ ! -f "$carry" ] || break; done
  [ "$(jobtui_start_of "$carry")" -gt "$(jobtui_start_of "$JOBTUI_RUN/$carry")" ] || exit 0
  [ -d carry ] || { cp ../_condor_stdout "$JOBTUI_RUN/logs/$2.out"; cp ../_condor_stderr "$JOBTUI_RUN/logs/$2.err"; } 2>/dev/null
  for part in $jobtui_home_parts; do
    [ ! -d "$part" ] || { mkdir -p "$JOBTUI_RUN/$part" && cp -Rf "$part/." "$JOBTUI_RUN/$part/"; } || exit
  done
)

# Workers cannot share claims here, so each has every jobtui_workers-th task. Its journal is its streamed stdout.
jobtui_open_slice() {
  jobtui_pack=$jobtui_sandbox jobtui_logs=$JOBTUI_RUN/logs
  mkdir -p "$jobtui_pack/jobtui-cancelled" "$jobtui_logs" "$JOBTUI_RUN/journal"
  ln -sf .jobtui-run/logs "$jobtui_sandbox/jobtui-logs" # where a visit looks for them
  exec 8>&1
  jobtui_next=$jobtui_position jobtui_failed=0
  [ ! -s "$JOBTUI_RUN/state/slice" ] || read -r jobtui_next jobtui_failed <"$JOBTUI_RUN/state/slice"
  cat "$JOBTUI_RUN"/journal/*.tasks 2>/dev/null | sed "s/}\$/,\"on_node\":$jobtui_started}/" >&8 # those from the spool
  [ -z "$jobtui_holds" ] || jobtui_find_too_large
  echo "holds ${jobtui_holds:-0}" >&8
}

# A worker that is killed for its memory takes its files with it, but after a hold HTCondor brings it its own journal.
jobtui_find_too_large() {
  set -- "$jobtui_sandbox/$jobtui_id.tasks"
  [ -e "$1" ] || return 0
  jobtui_too_large=$(sed -n 's/^too-large //p' "$1" | tr '\n' ' ')
  if jobtui_was_held_for_memory "$(sed -n 's/^holds //p' "$1" | tail -n 1)"; then
    jobtui_last=$(tail -n 1 "$1" | sed -En 's/^\{"id":"[^"]*_([0-9]+)","state":"(running|pending)".*/\1/p')
    [ -z "$jobtui_last" ] || { jobtui_too_large="$jobtui_too_large $jobtui_last" && echo "too-large $jobtui_last" >&8; }
  fi
  rm -f "$1"
}

# The line that travels with the task's files proves that they have arrived. Its file is read after the streamed ones.
jobtui_report_on_node() {
  jobtui_report completed "$1" 8>>"$JOBTUI_RUN/journal/taken.$jobtui_id.$jobtui_start.tasks"
  jobtui_report completed "$1,\"on_node\":$jobtui_started"
}

jobtui_note_slice() { echo "$jobtui_next $jobtui_failed" >"$JOBTUI_RUN/state/slice"; }

jobtui_take_from_slice() {
  [ "$jobtui_next" -lt "$jobtui_tasks" ] || return 1
  jobtui_require_time
  jobtui_clock
  [ "$jobtui_done" = 0 ] || [ $((jobtui_now - jobtui_started)) -lt "$jobtui_stay" ] || jobtui_leave_for_now
  jobtui_position=$jobtui_next jobtui_turn=1
}
