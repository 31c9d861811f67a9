# shellcheck shell=sh
# The notice's part for this machine.

task_states() { journal_records "$run/journal/local.jsonl" | by_task; }
