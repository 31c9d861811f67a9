# shellcheck shell=sh
# What a user can load or activate on a cluster. Each function prints a name a line, among other words.

# Lmod and Environment Modules name their program in a variable. That reaches us even from tcsh, where `module` is an alias.
list_modules() {
  program=${LMOD_CMD:-${MODULES_CMD:-}}
  export LMOD_REDIRECT=no LMOD_PAGER=none LMOD_COLORIZE=no MODULES_REDIRECT_OUTPUT=0 MODULES_COLOR=never
  if [ -n "$program" ]; then
    { "$program" sh -t avail >/dev/null; } 2>&1
  elif command -v module >/dev/null; then
    module -t avail 2>&1
  fi
}

# From conda's own record and usual folders: conda itself is slow to start, and often comes only with a module.
list_environments() {
  root=${CONDA_EXE:-$(command -v conda)}
  root=${root%/*/*}
  {
    cat "$HOME/.conda/environments.txt"
    printf '%s\n' "${CONDA_ENVS_PATH:-}" "${CONDA_ENVS_DIRS:-}" "$HOME/.conda/envs" "${root:+$root/envs}" \
      "${MAMBA_ROOT_PREFIX:-$HOME/micromamba}/envs" | tr : '\n' | while IFS= read -r folder; do
      [ -z "$folder" ] || printf '%s\n' "$folder"/*
    done
  } 2>/dev/null | while IFS= read -r folder; do
    if [ ! -d "$folder/conda-meta" ]; then
      continue
    elif [ -d "$folder/condabin" ] && [ -d "$folder/pkgs" ]; then
      echo base
    elif [ "${folder%/*}" = "${folder%/envs/*}/envs" ]; then
      printf '%s\n' "${folder##*/}"
    else
      printf '%s\n' "$folder"
    fi
  done
}
