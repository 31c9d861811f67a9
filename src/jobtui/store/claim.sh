# shellcheck shell=sh
# Submits the run in $run exactly once, by calling submit_run. Running this again only reports the first outcome.

# shellcheck disable=SC2094
if mkdir "${run:?}/claim"; then
  # Nothing that befalls this connection may interrupt the scheduler's own submit.
  # Its outcome is told by renaming files that came with the upload, which works on a full disk.
  (
    trap '' HUP TERM PIPE
    touch "$run/unsent"
    mv "$run/unsent" "$run/claimed"
    submit_run
    status=$?
    { [ $status = 0 ] && mv "$run/claimed" "$run/submitted"; } || mv "$run/claimed" "$run/unsent"
    mv "$run/output" "$run/claim/status.$status"
  ) </dev/null >"$run/output" 2>&1 &
fi 2>/dev/null
if [ ! -d "$run/claim" ]; then
  mkdir "$run/claim" && rmdir "$run/claim" # to say why it cannot be made
  exit 1
fi
waited=0
until set -- "$run"/claim/status.* && [ -e "$1" ]; do
  [ $((waited += 1)) -le 6000 ] || { echo "timed out waiting for the scheduler" >&2; exit 1; }
  sleep 0.02
  [ $waited -lt 100 ] || sleep 0.1
  printf . # a sign of life
done
echo
cat "$run/place" 2>/dev/null
cat "$1" >&2
exit "${1##*.}"
