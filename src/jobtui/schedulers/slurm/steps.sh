# shellcheck shell=sh
# Asking a program to save that the command started with its own srun.
# srun would signal every process of its step and so kill the wrappers. A step of ours finds the program instead.

jobtui_ask_other_nodes() (
  PATH=$PATH:$jobtui_path
  jobtui_family "$jobtui_task_pid" | grep -q '^[0-9]* [0-9]* srun ' || exit
  # shellcheck disable=SC2016
  jobtui_on_each_node --overlap --mem=0 --immediate=5 --mpi=none /bin/sh -c \
    'jobtui_folder=$1; . "$1/jobtui.sh" && jobtui_ask_steps "$2" "$3" "$4"' sh "$jobtui_folder" \
    "$jobtui_checkpoint_signal" "$jobtui_checkpoint_before" "$jobtui_notes" </dev/null | grep asked >/dev/null
)

# jobtui_ask_steps SIGNAL BEFORE NOTES, on one node. It waits a little for a handler, so that steps are not made every second.
jobtui_ask_steps() {
  PATH=$jobtui_path jobtui_checkpoint_signal=$1 jobtui_checkpoint_before=$2 jobtui_notes=$3
  for _ in 1 2 3 4 5; do
    for jobtui_daemon in $(jobtui_step_daemons); do
      jobtui_ask_program "$jobtui_daemon" && echo asked && jobtui_was_asked=1
    done
    [ -z "$jobtui_was_asked" ] || return 0
    sleep 1
  done
}

# The parents of the tasks of this job's other steps on this node.
jobtui_step_daemons() {
  grep -lzx "SLURM_JOB_ID=$SLURM_JOB_ID" /proc/[0-9]*/environ 2>/dev/null | while read -r file; do
    variables=$(tr '\0' '\n' <"$file")
    echo "$variables" | grep -qx "SLURMD_NODENAME=$SLURMD_NODENAME" || continue
    step=$(echo "$variables" | sed -n 's/^SLURM_STEP_ID=\([0-9]\)/\1/p') # the script's own is unset or negative
    task=$(echo "$variables" | sed -n 's/^SLURM_TASK_PID=//p')
    [ -z "$step" ] || [ "$step" = "$SLURM_STEP_ID" ] || sed -n 's/^PPid:[[:space:]]*//p' "/proc/$task/status"
  done 2>/dev/null | sort -u
}
