# HTCondor. Time is asked for with +MaxRuntime; a job past it (10 s by default) is removed. Some folders are refused.
# shellcheck shell=bash
restart_condor <<'END'
SYSTEM_PERIODIC_REMOVE = JobUniverse == 5 && JobStatus == 2 && time() - EnteredCurrentStatus > (MaxRuntime ?: 10)
SYSTEM_PERIODIC_REMOVE_REASON = "Job removed by SYSTEM_PERIODIC_REMOVE due to wall time exceeded allowed max."
SUBMIT_REQUIREMENT_NAMES = NoScratch
SUBMIT_REQUIREMENT_NoScratch = !regexp("^/scratch/", Iwd)
SUBMIT_REQUIREMENT_NoScratch_REASON = "Jobs cannot be submitted from /scratch. Use your home folder."
END
