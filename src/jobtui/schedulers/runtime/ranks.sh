# shellcheck shell=sh
# Starting the command: directly, through a launcher, or in a container.
# A rank or a container runs the job script again, so no variable's value stands on a command line.

JOBTUI_NODES=1
JOBTUI_NODE_RANK=0
jobtui_head=          # the first node, if it is not this one
jobtui_shell=/bin/bash
jobtui_launcher=      # srun, torchrun, or a kind of MPI
jobtui_ranks_per_node=1
jobtui_node_setup=
jobtui_is_contained=
jobtui_container_module=
jobtui_launch() { "$@"; }
jobtui_before_launch() { :; }
jobtui_contain() { "$@"; }
jobtui_torchrun() { torchrun "$@"; }
jobtui_node_rank() { echo "$JOBTUI_NODE_RANK"; }

jobtui_prepare_node() {
  [ -n "$jobtui_node_setup" ] || return 0
  (jobtui_restore_flags "$jobtui_flags"; eval "$jobtui_node_setup")
  jobtui_status=$?
  [ "$jobtui_status" = 0 ] || exit "$jobtui_status"
}

# jobtui_again STARTER SHELL STAGE: runs the job script's STAGE for this task, by way of a launcher or a container.
jobtui_again() {
  # shellcheck disable=SC2086
  "$1" env "jobtui_from=$jobtui_folder" $2 "$jobtui_folder/$jobtui_script" "$3" "$jobtui_position" "$jobtui_notes" \
    "JOBTUI_JOB=$JOBTUI_JOB" "JOBTUI_ATTEMPT=$JOBTUI_ATTEMPT" "JOBTUI_HEAD_NODE=$JOBTUI_HEAD_NODE" \
    "JOBTUI_NODE_RANK=$JOBTUI_NODE_RANK" "jobtui_given_flags=$jobtui_flags" ${JOBTUI_PART:+"JOBTUI_PART=$JOBTUI_PART"}
}

# The other end of jobtui_again.
jobtui_enter() {
  jobtui_stage=$1 jobtui_position=$2 jobtui_notes=$3
  shift 3
  export "${@?}" JOBTUI_NODES
  jobtui_flags=
  case ${jobtui_given_flags:-} in *e*) jobtui_flags=e ;; esac
  case ${jobtui_given_flags:-} in *+) jobtui_flags=$jobtui_flags+ ;; esac
  unset jobtui_from jobtui_given_flags
  jobtui_load_task || exit
  [ -n "${JOBTUI_CODE+inherited}" ] || jobtui_enter_software || exit # not every launcher passes variables on
  case $jobtui_stage in
    --node)
      JOBTUI_NODE_RANK=$(jobtui_node_rank)
      jobtui_prepare_node
      ;;
    --rank)
      JOBTUI_NODE_RANK=$(jobtui_rank_of_this_node)
      jobtui_start_rank
      ;;
    --program) jobtui_start_program ;;
    --contained)
      jobtui_variables # the container may have been told to drop the environment
      jobtui_start_on_node
      ;;
  esac
  exit
}

# mpirun hands the first node's variables to every rank, so only the rank's number tells its node.
jobtui_rank_of_this_node() {
  case $jobtui_launcher in
    srun | torchrun) jobtui_node_rank ;;
    *) echo $((${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}} / jobtui_ranks_per_node % JOBTUI_NODES)) ;;
  esac
}

jobtui_start_command() {
  export JOBTUI_STAGE=command
  trap - EXIT
  trap 'exit 143' TERM # once the program in the foreground has ended
  if [ -n "$jobtui_container_module" ]; then
    module load "$jobtui_container_module" || exit
  fi
  if [ -n "$jobtui_launcher" ]; then
    jobtui_before_launch
    jobtui_again jobtui_launch "$jobtui_shell" --rank
  elif [ -n "$jobtui_is_contained" ]; then
    jobtui_again jobtui_contain /bin/sh --contained
  else
    jobtui_eval_command
  fi
}

jobtui_start_rank() {
  if [ -n "$jobtui_is_contained" ]; then
    trap 'exit 143' TERM
    jobtui_again jobtui_contain /bin/sh --contained
  else
    jobtui_start_on_node
  fi
}

jobtui_start_on_node() {
  [ "$jobtui_launcher" = torchrun ] || jobtui_start_program
  trap : TERM # so that it waits for the ranks
  jobtui_again jobtui_start_torchrun "$jobtui_shell" --program
}

jobtui_start_torchrun() {
  # Below the ports that the kernel hands out, and different for jobs and tasks that may share a node.
  jobtui_port=$((20000 + $(echo "$JOBTUI_JOB $jobtui_position $JOBTUI_ATTEMPT" | cksum | cut -d' ' -f1) % 10000))
  jobtui_torchrun "--nnodes=$JOBTUI_NODES" "--nproc_per_node=$jobtui_ranks_per_node" "--node_rank=$JOBTUI_NODE_RANK" \
    "--master_addr=$JOBTUI_HEAD_NODE" "--master_port=$jobtui_port" --no_python "$@"
}

# The last stage of a rank. A launcher would pass a signal to every process, so a note asks for it instead.
jobtui_start_program() {
  trap : TERM # so that it waits for the program
  if [ -z "$jobtui_checkpoint_signal" ]; then
    jobtui_run_program
    exit
  fi
  jobtui_watch jobtui_pass_on_request
  jobtui_run_program
  jobtui_status=$?
  jobtui_stop_watching
  # A launcher ends all ranks as soon as one fails, and the others may still be saving.
  if [ -n "$jobtui_launcher" ] && { [ "$jobtui_status" = "$jobtui_checkpoint_code" ] || jobtui_exists "$jobtui_notes.sent"; }; then
    : >"$jobtui_notes.saved"
    exit 0
  fi
  exit "$jobtui_status"
}

jobtui_run_program() (
  trap 'exit 143' TERM
  jobtui_eval_command
)

jobtui_eval_command() {
  jobtui_restore_flags "$jobtui_flags"
  case ${BASH_VERSION:+bash}:$jobtui_flags:$jobtui_checkpoint_signal in
    bash:*e*:?*) eval "trap 'jobtui_stop_if_saved \"\$_\"' DEBUG; $jobtui_command$jobtui_newline${jobtui_newline}exit" ;;
    *) eval "$jobtui_command" ;;
  esac
}
