# shellcheck shell=sh
# What became of a run's tasks, for its helpers, once those tasks have left the queue. It is the rule of
# policy/outcome.py and policy/packed.py, and tests/policy/test_one_outcome.py runs one table through both.
#
# A report is a line of words, with - for what is not known:
#   said ID STATE CAUSE STARTED ENDED RESTART    the scheduler's account of an attempt
#                                                (the CAUSE of a plain exit with code 1 may be exit-1)
#   batch GROUP STEP OFFSET                      an array or cluster; the later of two has taken over their tasks

run=${run:?}
packed_steps='' # STEP:TASKS for each

# What a scheduler's part may override. It prints reports of these groups, which have commas between them.
accounts() { :; }

# outcomes [GROUPS]: `job ID STATE CAUSE` for each job, and `task STEP POSITION STATE CAUSE [open]` for each task that
# anything is known of. A packed task is open if no worker ended it. GROUPS saves asking the scheduler about the rest.
outcomes() {
  was_cancelled=0
  ! jobtui_exists "$run/cancelled" || was_cancelled=1
  {
    sed 's/^/batch /' "$run/ids"
    accounts "${1:-$(cut -d' ' -f1 "$run/ids" | paste -sd, -)}"
    for kind in jsonl remarks tasks; do
      for journal in "$run"/journal/*."$kind"; do
        [ ! -f "$journal" ] || { printf '\nfile %s\n' "$kind" && cat "$journal"; }
      done
    done
  } | LC_ALL=C awk -v was_cancelled="$was_cancelled" -v packed="$packed_steps" "$awk_to_read$awk_for_jobs$awk_for_tasks"
}

# shellcheck disable=SC2016
awk_to_read='
  function field(name,   text) {
    if (!match($0, "\"" name "\":\"?[^\",}]*")) return "-"
    text = substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3)
    sub(/^"/, "", text)
    return text == "" || text == "null" ? "-" : text
  }
  function plain_id(id) { sub(/@.*/, "", id); if (id ~ /^[0-9]+\.[0-9]+$/) sub(/\./, "_", id); return id }
  function is_final(state) { return state ~ /^(completed|failed|cancelled)$/ }

  # Of the accounts of a job, the last word on the latest attempt counts.
  function take_account(id, state, cause, started, ended, restart,   rank, is_alike) {
    jobs[id]
    rank = sprintf("%d %012d %06d", is_final(state), ended, restart)
    is_alike = state == said[id] && ended == said_ended[id]
    if (rank < said_rank[id]) { if (is_alike && said_cause[id] == "-") said_cause[id] = cause; return }
    if (!is_alike || cause != "-") said_cause[id] = cause
    if (!is_alike || started != "-") said_started[id] = started
    said_rank[id] = rank; said[id] = state; said_ended[id] = ended; said_restart[id] = restart
  }
  function take_word(id,   started, rank) {
    jobs[id]
    if ((started = field("started")) == "-") { if (field("state") == "cancelled") is_noted[id]; return }
    starts[id] = starts[id] " " started
    rank = sprintf("%06d %012d", field("restart"), started)
    if (rank < word_rank[id]) return
    word_rank[id] = rank; word[id] = field("state"); word_started[id] = started; word_restart[id] = field("restart")
    word_attempts[id] = field("attempts")
  }
  # Each host has a file of its own, so the lines of a packed task may come in any order.
  function take_line(id,   state, started, worker) {
    state = field("state"); started = field("started") + 0; worker = plain_id(field("worker"))
    sub(/^[^.]*\./, "", id) # from RUN.STEP_POSITION
    if (worker == "-") { is_called_off[id]; return }
    if (id in line && started <= line_started[id]) {
      if (started < line_started[id] || (state == "pending" && worker != line_worker[id])) return
      if (field("on_node") != "-" && state == line[id] && on_node[id] == "-") return
    }
    line[id] = state; line_started[id] = started; line_worker[id] = worker
    line_cause[id] = field("cause"); on_node[id] = field("on_node")
  }
  $1 == "batch" { step_of[$2] = $3; offset[$2] = $4; if (!($2 in age)) age[$2] = NR; next }
  $1 == "said" { take_account(plain_id($2), $3, $4, $5, $6, $7); next }
  $1 == "file" { kind = $2; next }
  !/^\{.*\}$/ { next } # a dying node left it torn
  { id = plain_id(field("id")) }
  kind == "tasks" { take_line(id); next }
  kind == "remarks" { if (field("job_exit_code") != "-") remark[id, field("started")] = field("cause"); next }
  field("native_state") == "-" { take_word(id); next }
  { take_account(id, field("state"), field("cause"), field("started"), field("ended"), field("restart")) }
'

awk_for_jobs='
  BEGIN { CLOCK_SKEW = 2 }
  function distance(one, other) { return one > other ? one - other : other - one }
  function has_run_again(id,   each, n) {
    if (said_restart[id] != "-" && word_restart[id] != "-") return said_restart[id] + 0 < word_restart[id] + 0
    if (said_ended[id] != "-" && said_ended[id] + 0 < word_started[id] - CLOCK_SKEW) return 1
    if (said_started[id] != "-")
      for (n = split(starts[id], each, " "); n > 0; n--)
        if (distance(each[n] + 0, said_started[id] + 0) < distance(word_started[id] + 0, said_started[id] + 0)) return 1
    return 0
  }
  # The scheduler also books against a job what it has got over: a grace time, or a try that lacked memory.
  function has_got_over(id) {
    if (said[id] != "failed" || word[id] != "completed" || word_started[id] + 0 < said_started[id] - CLOCK_SKEW) return 0
    return said_cause[id] == "preempted" || (said_cause[id] == "out-of-memory" && word_attempts[id] + 0 > 1)
  }
  function judge_job(id,   has_word) {
    has_word = word_rank[id] != ""
    state[id] = said[id]; cause[id] = said_cause[id]
    if (said[id] == "" || (has_word && (!is_final(said[id]) || has_run_again(id) || has_got_over(id)))) {
      state[id] = word[id]; cause[id] = "-"
    }
    if (state[id] == "failed" && cause[id] == "-" && (id, word_started[id]) in remark) cause[id] = remark[id, word_started[id]]
    if (cause[id] == "dependency-failed") state[id] = "cancelled"
    if (is_final(state[id])) return
    # A job that was stopped by request has time to say so. One that fell silent was killed.
    cause[id] = word[id] == "running" ? "silent" : "-"
    state[id] = id in is_noted || was_cancelled ? "cancelled" : "unknown"
  }
'

awk_for_tasks='
  function place(id,   group, position, step) {
    group = id; position = 0
    if (!(group in step_of) && match(id, /_[0-9]+$/)) { position = substr(id, RSTART + 1); group = substr(id, 1, RSTART - 1) }
    if (!(group in step_of) || (step = step_of[group]) ~ /^-/) return
    position += offset[group]
    if (step in size) {
      workers[step]++; workers[step, state[id]]++; workers[step, state[id], cause[id]]++
      if (state[id] == "cancelled" && age[group] == newest[step]) is_crew_cancelled[step]
    } else if (age[group] >= age_of_task[step " " position]) {
      age_of_task[step " " position] = age[group]; tasks[step " " position] = state[id] " " cause[id]
    }
  }
  # Stands for each task of a packed step that no worker has.
  function left_over(step,   silent) {
    silent = workers[step, "unknown", "silent"]
    if (workers[step, "unknown"]) return silent == workers[step, "unknown"] && !(step in is_crew_cancelled) ? "unknown silent" : "unknown -"
    if (workers[step, "completed"] == workers[step]) return "unknown -"
    return was_cancelled || step in is_crew_cancelled || !workers[step, "failed"] ? "cancelled -" : "failed no-worker-left"
  }
  # A worker that ends of its own accord brings its results home.
  function has_kept_results(id,   worker) {
    worker = line_worker[id]
    if (state[worker] != "completed" && cause[worker] != "exit-1") return 0
    return said_started[worker] + 0 <= on_node[id] + CLOCK_SKEW
  }
  function judge_packed(id, untaken,   worker) {
    if (id in line && on_node[id] != "-" && !has_kept_results(id)) return "failed results-lost"
    if (id in line && is_final(line[id])) return line[id] " " line_cause[id]
    if (id in is_called_off) return "cancelled -"
    worker = id in line ? line_worker[id] : ""
    if (state[worker] == "cancelled" || (state[worker] == "failed" && untaken !~ /^cancelled/)) return state[worker] " " cause[worker] " open"
    return untaken " open"
  }
  END {
    for (n = split(packed, each, " "); n > 0; n--) { split(each[n], pair, ":"); size[pair[1]] = pair[2] }
    for (group in step_of) if (age[group] > newest[step_of[group]]) newest[step_of[group]] = age[group]
    for (id in jobs) { judge_job(id); print "job", id, state[id], cause[id]; place(id) }
    for (task in tasks) print "task", task, tasks[task]
    for (step in size) {
      if (!workers[step]) continue
      untaken = left_over(step)
      for (n = 0; n < size[step] + 0; n++) print "task", step, n, judge_packed(step "_" n, untaken)
    }
  }
'
