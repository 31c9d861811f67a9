#!/bin/sh
# srun runs this before each of its tasks, and sets the variables that it prints.
echo "export JOBTUI_NODE_RANK=$SLURM_NODEID"

# Slurm kills what a prolog leaves in its process group, so the sampler gets its own before this one ends.
if [ -n "${jobtui_sampled:-}" ] && [ "$SLURM_LOCALID" = 0 ] && [ "$SLURMD_NODENAME" != "${jobtui_first_node:-}" ]; then
  # shellcheck disable=SC2086
  set -- "${0%/*}" "$PPID" "${jobtui_mark:-}" $jobtui_sampled
  unset jobtui_mark
  # shellcheck disable=SC2016
  PATH=$PATH:/usr/bin:/bin setsid /bin/sh -c \
    '{ jobtui_folder=$0; . "$0/jobtui.sh" && jobtui_sample_step "$@"; } &' "$@" </dev/null >/dev/null 2>&1
fi
exit 0
