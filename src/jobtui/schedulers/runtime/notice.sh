# shellcheck shell=sh
# Telling the user that a run has ended. A scheduler's part defines task_states, which prints
# "STEP/POSITION STATE" for each of the run's jobs. Those of a packed step are its workers.

run=${run:?}
run_id='' run_name=''
json_name=''          # run_name, escaped for a JSON string
chat_name=''          # the same, escaped for a chat message too
task_count=0
packed_steps=''       # STEP:TASKS for each
notice_command=''

# "ID STATE CAUSE" for each line of these journals, oldest first.
# A task whose results were on a node has failed, unless the line that came home with them follows.
journal_records() {
  cat "$@" 2>/dev/null | awk '
    function field(name,   text) {
      if (!match($0, "\"" name "\":\"?[^\",}]*")) return "-"
      text = substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3)
      sub(/^"/, "", text)
      return text
    }
    /"on_node":/ { print field("started") + 0, NR, field("id"), "failed", "results-lost"; next }
    /}$/ { print field("started") + 0, NR, field("id"), field("state"), field("cause") }' |
    sort -k1,1n -k2,2n | cut -d' ' -f3-
}

# Reads "ID STATE" lines and names each by its step and position, so that a task that was submitted again counts once.
by_task() {
  awk '
    FILENAME != "-" { step[$1] = $2; offset[$1] = $3; age[$1] = FNR; next }
    {
      group = $1; index_ = 0
      if (!(group in step) && match(group, /_[0-9]+$/)) {
        index_ = substr(group, RSTART + 1); group = substr(group, 1, RSTART - 1)
      }
      if (!(group in step) || step[group] ~ /^-/) next
      task = step[group] "/" (offset[group] + index_)
      if (age[group] >= newest[task]) { newest[task] = age[group]; print task, $2 }
    }' "$run/ids" -
}

# Reads the states of jobs and of packed tasks, and prints how many tasks completed and how many failed.
# A packed task that has not ended has failed if its workers were killed and nobody cancelled them.
count_ends() {
  was_cancelled=0
  [ ! -e "$run/cancelled" ] || was_cancelled=1
  awk -v packed="$packed_steps" -v was_cancelled="$was_cancelled" '
    BEGIN { for (n = split(packed, steps, " "); n > 0; n--) { split(steps[n], pair, ":"); left[pair[1]] = pair[2] } }
    { state[$1] = $2 }
    END {
      for (id in state) {
        step = id
        is_job = sub(/\/.*/, "", step)
        if (is_job && step in left) { workers[step, state[id]]++; continue }
        count[state[id]]++
        if (is_job || state[id] !~ /completed|failed|cancelled/) continue
        sub(/^[^.]*\./, "", step); sub(/_[0-9]+$/, "", step) # from RUN.STEP_POSITION
        left[step]--
      }
      for (step in left) {
        were_killed = workers[step, "failed"] + workers[step, "running"] > 0
        if (were_killed && !workers[step, "cancelled"] && !was_cancelled) count["failed"] += left[step]
      }
      print count["completed"] + 0, count["failed"] + 0
    }'
}

# Sets completed, failed, cancelled, outcome and counts. Any other task that never ran counts as cancelled.
count_outcomes() {
  # shellcheck disable=SC2046
  set -- $({ task_states; journal_records "$run"/journal/*.tasks; } | count_ends)
  completed=$1 failed=$2 cancelled=$((task_count - $1 - $2))
  if [ "$completed" = "$task_count" ] && [ ! -e "$run/helper-failed" ]; then
    outcome=completed
  elif [ "$failed" = 0 ] && [ ! -e "$run/helper-failed" ]; then
    outcome=cancelled
  else
    outcome=failed
  fi
  counts="$completed completed, $failed failed, $cancelled cancelled"
}

# Slack shows `text` and Discord `content`; the two headers make ntfy show `message`.
# curl reads the address from a private file, so that it stands on no command line. A redirect is an error.
post_notice() {
  message="$chat_name $outcome: $counts"
  printf '{"text":"%s","content":"%s","message":"%s","allowed_mentions":{"parse":[]},' "$message" "$message" "$message" \
    >"$run/noticed/body"
  printf '"id":"%s","name":"%s","outcome":"%s","counts":{"completed":%s,"failed":%s,"cancelled":%s}}\n' \
    "$run_id" "$json_name" "$outcome" "$completed" "$failed" "$cancelled" >>"$run/noticed/body"
  curl --config "$run/notice.url" --silent --show-error --fail --globoff --max-time 60 --output /dev/null \
    --location --max-redirs 0 \
    --header 'Content-Type: application/json' --header 'X-Template: yes' --header 'X-Message: {{.message}}' \
    --data-binary @- <"$run/noticed/body"
}

# What goes wrong is kept in noticed/trouble, for jobtui to show.
send_notice() {
  mkdir "$run/noticed" 2>/dev/null || return 0 # only once
  count_outcomes
  if [ -e "$run/notice.url" ] && ! said=$(post_notice 2>&1); then
    echo "notify.url: $said" >>"$run/noticed/trouble"
  fi
  [ -n "$notice_command" ] || return 0
  (
    export JOBTUI_ID="$run_id" JOBTUI_NAME="$run_name" JOBTUI_EVENT="$outcome" JOBTUI_MESSAGE="$counts" JOBTUI_RUN="$run"
    eval "$notice_command"
  ) </dev/null >"$run/logs/notice.out" 2>&1 ||
    echo "notify.command ended with exit code $?: $(tail -n 1 "$run/logs/notice.out")" >>"$run/noticed/trouble"
}
