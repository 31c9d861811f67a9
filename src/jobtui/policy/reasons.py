"""The schedulers' codes in plain words."""

from __future__ import annotations

import re
from typing import NamedTuple


class Meaning(NamedTuple):
    headline: str
    waiting_helps: bool | None
    advice: str = ""


_SMALLER = "A job that asks for less time, memory or GPUs often starts sooner."
_ASK = "If it lasts, ask the cluster's staff."
_CHANGE = "Cancel it and submit it again with a request that fits; `jobtui check --live` tests one."

# The first pattern that matches a whole reason wins.
_SLURM = {
    "Priority": Meaning("Jobs with a higher priority are ahead of it.", True, _SMALLER),
    "Resources": Meaning("It is next in line, and waits for the nodes that it needs to come free.", True, _SMALLER),
    "Nodes required for job are DOWN.*": Meaning(
        "Its nodes are down, drained, or kept for a partition with a higher priority.", True, _ASK
    ),
    "BeginTime": Meaning("It may not start yet: it has a start time, or was just put back in the queue.", True),
    "Dependency": Meaning("It waits for other jobs to end first.", True),
    "DependencyNeverSatisfied": Meaning(
        "A job that it depends on failed or was cancelled, so it will never start.",
        False,
        "Cancel it, repair the earlier job, and rerun both.",
    ),
    "JobArrayTaskLimit": Meaning("As many of its tasks are running as its throttle allows.", True),
    "PartitionTimeLimit": Meaning("It asks for more time than its partition allows.", False, _CHANGE),
    ".*MaxWall.*": Meaning("It asks for more time than its QoS or account allows.", False, _CHANGE),
    "PartitionNodeLimit": Meaning("It asks for a number of nodes that its partition does not offer.", False, _CHANGE),
    "PartitionConfig|BadConstraints|MaxMemPerLimit": Meaning(
        "No node of its partition has what it asks for.", False, _CHANGE
    ),
    "Partition(Down|Inactive)": Meaning("Its partition starts no jobs at present.", None, _ASK),
    "ReqNodeNotAvail.*other job": Meaning(  # Slurm says so of a drained node too
        "A node that it needs is down or drained, or kept for another job.", None, _ASK
    ),
    "ReqNodeNotAvail.*maintenance.*": Meaning(
        "It would not end before its nodes are reserved, as for maintenance.",
        True,
        "With a shorter time limit it may start before the reservation.",
    ),
    "ReqNodeNotAvail.*|NodeDown": Meaning("A node that it needs is down or drained.", None, _ASK),
    "Reservation": Meaning("It waits for its reservation to begin or to have room.", True),
    "Licenses": Meaning("It waits for a software licence to come free.", True),
    "Invalid(Account|QOS)|(Account|QOS)NotAllowed": Meaning(
        "Its account or QoS is not valid for you or for this partition.", False, _CHANGE
    ),
    "(QOS|Assoc)Grp(?!.*Run).*(Minutes|Wall).*|QOSUsageThreshold": Meaning(
        "Its account or QoS has too little of its allocation left.",
        False,
        "Ask for less time, use another account, or ask for more allocation.",
    ),
    "(QOS|Assoc)Max.*Per(Job|Node).*": Meaning("It is larger than its QoS or account allows a job.", False, _CHANGE),
    "QOSMin.*": Meaning("It asks for less than its QoS requires, such as no GPU on a GPU queue.", False, _CHANGE),
    "(QOS|Assoc).*|Max.*PerAccount": Meaning(
        "You or your group are using as much at once as the site allows.",
        True,
        "It starts when some of those jobs end, unless it is over that limit by itself.",
    ),
    "Cleaning|Prolog|WaitingForScheduling|SchedDefer": Meaning("Slurm is about to get to it.", True),
}

_TRANSFER = "Correct the path or the permissions that the message names, then release it."
_HOLDS = {
    3: Meaning("Its own hold policy stopped it.", False, "See periodic_hold and on_exit_hold in its submit file."),
    4: Meaning("Its credentials are not valid.", False, "Renew them, then release it."),
    5: Meaning("One of its policy expressions is undefined.", False, "Correct the expression and submit it again."),
    6: Meaning(
        "Its program could not be started.",
        False,
        "Check that it exists on the node, is executable, and has a #! line with Unix line ends; then release it.",
    ),
    7: Meaning("Its output file could not be opened.", False, _TRANSFER),
    8: Meaning("Its input file could not be opened.", False, _TRANSFER),
    9: Meaning("Its output stream could not be opened.", False, _TRANSFER),
    10: Meaning("Its input stream could not be opened.", False, _TRANSFER),
    12: Meaning("Its output could not be brought back; often the job never wrote a declared file.", False, _TRANSFER),
    13: Meaning("Its input files could not be sent to the node.", False, _TRANSFER),
    14: Meaning("Its working folder cannot be reached.", False, _TRANSFER),
    20: Meaning("It missed the time at which it was to start.", False, "Submit it again with a later time."),
    21: Meaning("The node's policy stopped it.", False, _ASK),
    22: Meaning("Its event log could not be written.", False, _TRANSFER),
    26: Meaning("The site's policy stopped it.", False, _ASK),
    32: Meaning("Its input is larger than may be transferred.", False, "Read large files from shared storage."),
    33: Meaning("Its output is larger than may be transferred.", False, "Write large files to shared storage."),
    34: Meaning("It used more than it requested.", False, "Submit it again with a larger request."),
    35: Meaning("Its container image is not valid.", False, "Correct the image and submit it again."),
    46: Meaning("It ran longer than its allowed_job_duration.", False, "Submit it again with more time."),
}

SIGNALS = {
    1: "SIGHUP: its terminal or parent went away",
    2: "SIGINT: it was interrupted",
    4: "SIGILL: it was built for a newer CPU than the node has",
    6: "SIGABRT: it gave up on a failed assertion or an uncaught C++ exception",
    7: "SIGBUS: a mapped file shrank, or shared memory ran out",
    8: "SIGFPE: an arithmetic error, such as dividing an integer by zero",
    9: "SIGKILL",
    11: "SIGSEGV: it read or wrote memory that is not its own",
    13: "SIGPIPE: it wrote to a pipe that nothing reads",
    15: "SIGTERM: something asked it to stop",
    24: "SIGXCPU: it reached its limit of CPU time",
    25: "SIGXFSZ: it wrote a larger file than is allowed",
}


def slurm_reason(reason: str) -> Meaning | None:
    """squeue joins the reasons of an array's tasks with commas, and one reason has commas of its own."""
    texts = (reason, reason.partition(",")[0])
    return next((meaning for text in texts for name, meaning in _SLURM.items() if re.fullmatch(name, text)), None)


def hold_reason(code: int | None) -> Meaning:
    return _HOLDS.get(code or 0) or Meaning("The scheduler holds it.", False, "Mend the cause and release it.")
