# shellcheck shell=sh disable=SC2154
# It keeps the allocation until the shell is ended, or until no visit has marked it as busy for a while.
jobtui_state=$JOBTUI_RUN/shell jobtui_idle=0
if [ "${jobtui_start:-1}" != 1 ] || ! mkdir "$jobtui_state"; then
  echo "jobtui: the shell was interrupted, and does not start again" >&2
  exit 0
fi
sleep 2147483647 & # visits take their folder and variables from it
export JOBTUI_INSIDE=1 # and from none of the short-lived programs below
trap 'kill $! 2>/dev/null || :' EXIT
until [ -e "$jobtui_state/end" ]; do
  sleep 1
  jobtui_idle=$((jobtui_idle + 1))
  if [ -e "$jobtui_state/busy" ]; then
    rm -f "$jobtui_state/busy"
    jobtui_idle=0
  elif [ "$jobtui_idle" -ge "$jobtui_most_idle" ]; then
    echo "jobtui: the shell was idle for $jobtui_idle s, so it ends" | tee "$jobtui_state/idle" >&2
    sleep 2 # for an open prompt to show that
    break
  fi
done
