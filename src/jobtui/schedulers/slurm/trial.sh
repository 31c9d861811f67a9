# shellcheck shell=sh
# The trial job's questions for Slurm. A site's stand-in may exit with 0 and do nothing, so the answers count.

may_submit() { tool sbatch --test-only "$0" 2>&1 | grep -q ' to start at '; }

may_control() {
  tool scontrol show job "$SLURM_JOB_ID" 2>&1 | grep -q 'JobState=' || return
  said=$(tool scancel --state=PENDING --name=no-such-job "$SLURM_JOB_ID" 2>&1)
  case $said in '' | scancel:*) ;; *) return 1 ;; esac
}
