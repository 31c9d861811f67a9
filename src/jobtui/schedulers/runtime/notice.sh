# shellcheck shell=sh
# What follows a run's end: deleting its secrets, and telling the user.

run=${run:?}
run_id='' run_name=''
json_name=''          # run_name, escaped for a JSON string
chat_name=''          # the same, escaped for a chat message too
task_count=0
notice_command=''
forget_secrets() { :; }

# Sets completed, failed, cancelled, unknown, outcome and counts.
# A task that nothing is known of was never submitted, if something before it went wrong.
count_outcomes() {
  # shellcheck disable=SC2046
  set -- $(outcomes | awk '
    $1 == "task" { count[$4]++ }
    END { print count["completed"] + 0, count["failed"] + 0, count["cancelled"] + 0, count["unknown"] + 0 }')
  completed=$1 failed=$2 unknown=$4 has_failure=$2
  ! jobtui_exists "$run/helper-failed" || has_failure=1
  [ "$has_failure$3" != 00 ] || [ -e "$run/cancelled" ] || unknown=$((task_count - completed))
  cancelled=$((task_count - completed - failed - unknown))
  if [ "$has_failure" != 0 ]; then
    outcome=failed
  elif [ "$completed" = "$task_count" ]; then
    outcome=completed
  elif [ "$unknown" = 0 ]; then
    outcome=cancelled
  else
    outcome=unknown
  fi
  counts="$completed completed, $failed failed, $cancelled cancelled" more_counts=
  [ "$unknown" = 0 ] || counts="$counts, $unknown unknown" more_counts=",\"unknown\":$unknown"
}

# Slack shows `text` and Discord `content`; the two headers make ntfy show `message`.
# curl reads the address from a private file, so that it stands on no command line. A redirect is an error.
post_notice() {
  message="$chat_name $outcome: $counts"
  printf '{"text":"%s","content":"%s","message":"%s","allowed_mentions":{"parse":[]},' "$message" "$message" "$message" \
    >"$run/noticed/body"
  printf '"id":"%s","name":"%s","outcome":"%s","counts":{"completed":%s,"failed":%s,"cancelled":%s%s}}\n' \
    "$run_id" "$json_name" "$outcome" "$completed" "$failed" "$cancelled" "$more_counts" >>"$run/noticed/body"
  curl --config "$run/notice.url" --silent --show-error --fail --globoff --max-time 60 --output /dev/null \
    --location --max-redirs 0 \
    --header 'Content-Type: application/json' --header 'X-Template: yes' --header 'X-Message: {{.message}}' \
    --data-binary @- <"$run/noticed/body"
}

# What goes wrong is kept in noticed/trouble, for jobtui to show.
send_notice() {
  forget_secrets
  [ "$task_count" != 0 ] || return 0 # nobody is to be told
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
