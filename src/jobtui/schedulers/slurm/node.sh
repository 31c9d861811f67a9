# shellcheck shell=sh
# The runtime's part for Slurm.

jobtui_keeps_journal=1
jobtui_not_after=
jobtui_tool() { "$@"; } # a site's wrappers take the tools' place here

jobtui_is_job_cgroup() { case $1 in */step_*) ;; *) return 1 ;; esac; }

# The argument is the position of the array's first task.
jobtui_identify() {
  JOBTUI_JOB=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
  jobtui_id=$JOBTUI_JOB${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
  jobtui_position=$((${SLURM_ARRAY_TASK_ID:-0} + ${1:-0}))
  jobtui_start=$((${SLURM_RESTART_COUNT:-0} + 1))
  unset jobtui_from
  jobtui_refuse_late_start
  jobtui_agree_on_cpus
  # So that each node knows its rank under the command's own srun too.
  if [ "$JOBTUI_NODES" -gt 1 ] && [ -z "$jobtui_launcher${SLURM_TASK_PROLOG:-}" ]; then
    export SLURM_TASK_PROLOG="$jobtui_folder/jobtui-prolog.sh"
  fi
  [ -z "$jobtui_checkpoint_signal" ] || jobtui_listen_for_preemption
}

# If a waiting job's CPUs are changed, some versions leave the old count here, and srun then refuses to start.
jobtui_agree_on_cpus() {
  case ${SLURM_CPUS_PER_TASK:+,${SLURM_TRES_PER_TASK:-},} in
    *,cpu[=:]"${SLURM_CPUS_PER_TASK:-}",*) ;;
    *,cpu[=:]*) SLURM_TRES_PER_TASK=$(echo "$SLURM_TRES_PER_TASK" | sed "s/\(cpu[=:]\)[0-9]*/\1$SLURM_CPUS_PER_TASK/") ;;
  esac
}

# When a grace time begins, Slurm signals a job's steps and not its script. So an idle step listens, and nobody polls.
# Before 22.05, only an interactive step holds nothing that the job's other steps would wait for.
jobtui_listen_for_preemption() {
  # shellcheck disable=SC2016
  jobtui_on URG '! jobtui_is_preempted || { : >"$jobtui_grace_note"; jobtui_ask_to_save; }'
  jobtui_tool scontrol show job "$jobtui_id" 2>/dev/null | grep -q PreemptEligibleTime= || return 0
  {
    jobtui_tool srun --interactive --overlap --mem=0 --nodes=1 --ntasks=1 --mpi=none --export=ALL --job-name=jobtui-listener \
      /bin/sleep 2147483647
    kill -s URG "$$"
  } </dev/null >/dev/null 2>&1 &
}

# It is cancelled, as a job is that HTCondor finds too late. The signal takes a moment to come.
jobtui_refuse_late_start() {
  [ -n "$jobtui_not_after" ] && [ "$jobtui_start" = 1 ] && [ "$(date +%s)" -gt "$jobtui_not_after" ] || return 0
  jobtui_say "too late to start"
  jobtui_tool scancel "$jobtui_id" && sleep 30
  exit 1
}

jobtui_job_shows() { jobtui_tool scontrol show job "$jobtui_id" 2>/dev/null | grep -Eq " ($1)"; }

# PreemptTime is set during a grace time. Once Slurm has queued the job again, only the count of restarts tells.
jobtui_is_preempted() { jobtui_job_shows "PreemptTime=[0-9]|Restarts=$jobtui_start "; }

jobtui_find_deadline() {
  jobtui_deadline=${SLURM_JOB_END_TIME:-${jobtui_job_time:+$((jobtui_started + jobtui_job_time))}}
}

# jobtui_record STATE [MORE]. One file a host: appending is atomic among one machine's processes, but not across NFS.
jobtui_record() {
  [ -n "$jobtui_keeps_journal" ] || return 0
  [ -d "$JOBTUI_RUN/journal" ] || mkdir -p "$JOBTUI_RUN/journal"
  printf '{"id":"%s","state":"%s","started":%s,"node":"%s","restart":%s%s%s}\n' \
    "$jobtui_id" "$1" "$jobtui_started" "$SLURM_JOB_NODELIST" "$((jobtui_start - 1))" \
    "${JOBTUI_PART:+,\"part\":$JOBTUI_PART}" "${2:-}" >>"$JOBTUI_RUN/journal/$jobtui_host.jsonl"
}

# Slurm starts a job that left during a grace time once more after its real end. That start only repeats the outcome.
jobtui_begin() {
  jobtui_grace_note=$jobtui_folder/.jobtui-left-in-grace.$jobtui_id
  jobtui_refresh "$jobtui_grace_note"
  if [ -s "$jobtui_grace_note" ]; then
    read -r jobtui_exit JOBTUI_PART jobtui_attempts <"$jobtui_grace_note"
    rm -f "$jobtui_grace_note"
    jobtui_record_end
    exit "$jobtui_exit"
  fi
  jobtui_record running
}

jobtui_end() {
  if jobtui_is_to_continue; then
    [ -n "$jobtui_stopped" ] || ! jobtui_is_preempted || : >"$jobtui_grace_note"
    jobtui_record pending
    ! jobtui_job_shows "Restarts=$jobtui_start " || exit "$jobtui_exit" # Slurm has queued it again already
    jobtui_requeue && exit
  fi
  if [ -e "$jobtui_grace_note" ] && [ -z "$jobtui_stopped" ]; then
    echo "$jobtui_exit $JOBTUI_PART $jobtui_attempts" >"$jobtui_grace_note"
  fi
  jobtui_record_end
}

jobtui_record_end() {
  case $jobtui_stopped:$jobtui_exit in
    :0) jobtui_state=completed ;;
    :*) jobtui_state=failed ;;
    *) jobtui_state=unknown ;; # only Slurm knows why it stopped the job
  esac
  jobtui_record $jobtui_state ",\"exit_code\":$jobtui_exit,\"ended\":$(date +%s),\"attempts\":$jobtui_attempts"
}

# A job that was stopped goes on only if it was preempted: requeueing a cancelled one would bring it back.
jobtui_is_to_continue() {
  [ -n "$jobtui_checkpoint_signal" ] && ! jobtui_exists "$JOBTUI_RUN/cancelled" || return 1
  if [ -z "$jobtui_stopped" ]; then
    [ -n "$jobtui_continues" ]
  else
    jobtui_has_parts_left && jobtui_is_preempted
  fi
}

jobtui_requeue() {
  trap - TERM
  jobtui_tool scontrol requeue "$jobtui_id" || { jobtui_say "Slurm would not queue this job again"; return 1; }
  sleep 60 # Slurm now ends this script
}

jobtui_queue_again() {
  [ -n "$jobtui_stopped" ] || { jobtui_record pending && jobtui_requeue; }
  exit 70
}

# A worker that is being ended may still have its task running, so this waits for it to be gone.
jobtui_live_workers() {
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do
    jobtui_states=$(jobtui_tool squeue --noheader --array --states=all --jobs="$JOBTUI_JOB" --format='%i %T') || return
    case $jobtui_states in *COMPLETING*) sleep 3 ;; *) break ;; esac
  done
  echo "$jobtui_states" | awk '$2 ~ /RUNNING|COMPLETING|SUSPENDED|STOPPED|CONFIGURING|SIGNALING/ { print $1 }'
}

# The gate that would have replaced them goes too, so that the run does not wait for its turn.
jobtui_dismiss_workers() {
  # shellcheck disable=SC2046
  jobtui_tool scancel --state=PENDING "$JOBTUI_JOB" $(cat "$jobtui_pack/spare-gate")
} 2>/dev/null

jobtui_release_followers() {
  awk -v step="$jobtui_step" -v task="$JOBTUI_INDEX" '$4 == task && $5 "" == step ""' "$JOBTUI_RUN/followers" | jobtui_release
}

# Scripts go back there by habit.
jobtui_entered_folder() { export SLURM_SUBMIT_DIR="$PWD"; }

jobtui_node_rank() { echo "${SLURM_NODEID:-0}"; }

# Once on each node, with all the CPUs that the job has there.
jobtui_on_each_node() {
  jobtui_tool srun --export=ALL --whole --cpu-bind=none --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 "$@"
}

# mpirun starts one daemon on each further node with srun, which would confine it and all its ranks to one rank's CPUs.
jobtui_before_launch() {
  case $jobtui_launcher in srun | torchrun) return 0 ;; esac
  export jobtui_cpus_a_rank="${SLURM_CPUS_PER_TASK:-}"
  unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK
}
[ -z "${jobtui_cpus_a_rank:-}" ] || export SLURM_CPUS_PER_TASK="$jobtui_cpus_a_rank" # in a rank
unset jobtui_cpus_a_rank

jobtui_meet_nodes() {
  [ -z "$jobtui_node_setup" ] || jobtui_again jobtui_on_each_node "$jobtui_shell" --node || exit
}
