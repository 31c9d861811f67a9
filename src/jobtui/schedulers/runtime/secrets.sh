# shellcheck shell=sh
# A step's secrets are in a private file of the run's folder, from the submit until the run has ended.

# jobtui_load_secrets STEP NAME...: exports the step's secrets, and fails unless these are among them.
jobtui_load_secrets() {
  jobtui_file=${jobtui_folder:-${run:?}}/.jobtui-secrets.$1
  shift
  unset "$@"
  # shellcheck disable=SC1090
  [ ! -r "$jobtui_file" ] || { . "$jobtui_file"; } 2>/dev/null # also under `set -x`
  for jobtui_name; do
    eval "[ -n \"\${$jobtui_name:+set}\" ]" ||
      { echo "jobtui: the secret $jobtui_name is not in $jobtui_file, which a run keeps only until it ends" >&2; return 1; }
    export "${jobtui_name?}"
  done
}
