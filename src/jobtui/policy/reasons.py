"""Causes and signals in plain words."""

from __future__ import annotations

from typing import NamedTuple

from jobtui.model.cause import Cause


class Meaning(NamedTuple):
    headline: str
    waiting_helps: bool | None
    advice: str = ""
    release_helps: bool = False  # once the user has followed the advice


_SMALLER = "A job that asks for less time, memory or GPUs often starts sooner."
_ASK = "If it lasts, ask the cluster's staff."
_CHANGE = "Cancel it and submit it again with a request that fits; `jobtui check --live` tests one."
_VERSIONS = "`jobtui doctor` says whether this version of the scheduler has been tested."

WAITS: dict[Cause, Meaning] = {
    "priority": Meaning("Jobs with a higher priority are ahead of it.", True, _SMALLER),
    "busy-nodes": Meaning("It is next in line, and waits for the nodes that it needs to come free.", True, _SMALLER),
    "nodes-down-or-kept": Meaning(
        "Its nodes are down, drained, or kept for a partition with a higher priority.", True, _ASK
    ),
    "start-time": Meaning("It may not start yet: it has a start time, or was just put back in the queue.", True),
    "dependency": Meaning("It waits for other jobs to end first.", True),
    "dependency-failed": Meaning(
        "A job that it depends on failed or was cancelled, so it will never start.",
        False,
        "Cancel it, repair the earlier job, and rerun both.",
    ),
    "throttle": Meaning("As many of its tasks are running as its throttle allows.", True),
    "awaits-worker": Meaning("It is packed, and waits for one of the run's workers to come free.", True),
    "partition-time-limit": Meaning("It asks for more time than its partition allows.", False, _CHANGE),
    "account-time-limit": Meaning("It asks for more time than its QoS or account allows.", False, _CHANGE),
    "partition-node-limit": Meaning("It asks for a number of nodes that its partition does not offer.", False, _CHANGE),
    "no-such-node": Meaning("No node of its partition has what it asks for.", False, _CHANGE),
    "partition-closed": Meaning("Its partition starts no jobs at present.", None, _ASK),
    "node-down-or-kept": Meaning("A node that it needs is down or drained, or kept for another job.", None, _ASK),
    "maintenance": Meaning(
        "It would not end before its nodes are reserved, as for maintenance.",
        True,
        "With a shorter time limit it may start before the reservation.",
    ),
    "node-down": Meaning("A node that it needs is down or drained.", None, _ASK),
    "reservation": Meaning("It waits for its reservation to begin or to have room.", True),
    "licence": Meaning("It waits for a software licence to come free.", True),
    "account-not-allowed": Meaning("Its account or QoS is not valid for you or for this partition.", False, _CHANGE),
    "allocation-spent": Meaning(
        "Its account or QoS has too little of its allocation left.",
        False,
        "Ask for less time, use another account, or ask for more allocation.",
    ),
    "job-too-large": Meaning("It is larger than its QoS or account allows a job.", False, _CHANGE),
    "job-too-small": Meaning("It asks for less than its QoS requires, such as no GPU on a GPU queue.", False, _CHANGE),
    "usage-limit": Meaning(
        "You or your group are using as much at once as the site allows.",
        True,
        "It starts when some of those jobs end, unless it is over that limit by itself.",
    ),
    "about-to-start": Meaning("The scheduler is about to get to it.", True),
    "matchmaking": Meaning("It waits for its turn.", None),
    "suspended": Meaning("It is suspended while other work uses its node.", True),
    "brief-hold": Meaning("It is held for a moment, and goes on by itself.", True),
    "topology": Meaning("No set of nodes that lie close enough on the network is free for it.", None, _SMALLER),
    "reservation-invalid": Meaning("Its reservation is not valid for it.", False, _CHANGE),
    "features": Meaning("No node has the features that it asks for at present.", None, _ASK),
    "unfamiliar-state": Meaning("The scheduler gives it a state that jobtui does not know.", None, _VERSIONS),
}


def _until_released(headline: str, advice: str) -> Meaning:
    return Meaning(headline, waiting_helps=False, advice=advice, release_helps=True)


_PATH = "Correct the path or the permissions that the message names, then release it."
OTHER_HOLD = _until_released("The scheduler holds it.", "Mend the cause and release it.")
HOLDS: dict[Cause, Meaning] = {
    "held-by-staff": Meaning("An administrator has put it on hold.", False, "Only the cluster's staff can release it."),
    "launch-failed": _until_released(
        "The scheduler holds it because a node could not launch it.",
        f"The node is most often at fault, so release it. {_ASK}",
    ),
    "login-environment": _until_released(
        "The scheduler holds it because your login environment could not be read on the node.",
        "See that your shell's start-up files end quickly and ask nothing, then release it.",
    ),
    "requeued-too-often": _until_released(
        "The scheduler holds it because it was put back in the queue too often.",
        "Read its log for what ends each attempt, then release it.",
    ),
    "reservation-deleted": Meaning("Its reservation was deleted.", False, _CHANGE),
    "own-policy": Meaning("Its own hold policy stopped it.", False, "See the hold conditions in its submit file."),
    "credentials": _until_released("Its credentials are not valid.", "Renew them, then release it."),
    "undefined-policy": Meaning(
        "One of its policy expressions is undefined.", False, "Correct the expression and submit it again."
    ),
    "cannot-execute": _until_released(
        "Its program could not be started.",
        "Check that it exists on the node, is executable, and has a #! line with Unix line ends; then release it.",
    ),
    "output-file": _until_released("Its output file could not be opened.", _PATH),
    "input-file": _until_released("Its input file could not be opened.", _PATH),
    "output-transfer": _until_released(
        "Its output could not be brought back; often the job never wrote a declared file.", _PATH
    ),
    "input-transfer": _until_released("Its input files could not be sent to the node.", _PATH),
    "working-folder": _until_released("Its working folder cannot be reached.", _PATH),
    "missed-start": Meaning(
        "It missed the time at which it was to start.", False, "Submit it again with a later time."
    ),
    "node-policy": Meaning("The node's policy stopped it.", False, _ASK),
    "event-log": _until_released("Its event log could not be written.", _PATH),
    "site-policy": Meaning("The site's policy stopped it.", False, _ASK),
    "input-too-large": Meaning(
        "Its input is larger than may be transferred.", False, "Read large files from shared storage."
    ),
    "output-too-large": Meaning(
        "Its output is larger than may be transferred.", False, "Write large files to shared storage."
    ),
    "over-request": Meaning("It used more than it requested.", False, "Submit it again with a larger request."),
    "container-image": Meaning("Its container image is not valid.", False, "Correct the image and submit it again."),
    "job-duration": Meaning("It ran longer in all than it is allowed to.", False, "Submit it again with more time."),
}

_BLAMELESS = "The job is not at fault."
FAILURES: dict[Cause, Meaning] = {
    "node-failed": Meaning("Its node failed.", None, _BLAMELESS),
    "boot-failed": Meaning("Its node did not start.", None, _BLAMELESS),
    "preempted": Meaning("It was preempted: a job with a higher priority took its place.", None, _BLAMELESS),
    "no-worker-left": Meaning(
        "Its run's workers all ended before any had run it, and were not replaced.", None, _BLAMELESS
    ),
    "ends-workers": Meaning(
        "Three workers in turn ended while they ran it.", None, "It may use more memory than a worker has."
    ),
    "no-folder": Meaning(
        "Its own folder could not be made, so it never ran.", None, "See that the disk of the runs' folder has room."
    ),
    "outputs-not-kept": Meaning(
        "Its program ended well, but its outputs could not be kept whole.",
        None,
        "Most often the disk of the runs' folder is full. Make room, or set `runs` in the profile to a larger one.",
    ),
    "results-lost": Meaning(
        "It completed, but its worker was ended before the results had left the node.", None, _BLAMELESS
    ),
    "shared-file-changed": Meaning(
        "A task wrote to a large file or to data that tasks share, so its result cannot be believed.",
        None,
        "Remove that file before writing it anew, or name it in files.outputs; of data, write to a copy. Submit again.",
    ),
    "deadline": Meaning("It could not run before its deadline.", None),
    "log-unwritable": Meaning(
        "Its log file could not be opened on the node, so it never ran.",
        None,
        "The log's folder must exist, have room, and be writable from compute nodes. If they cannot write to your "
        "home, set `runs` in the profile to a folder on scratch or work storage.",
    ),
    "removed-by-own-policy": Meaning(
        "A removal policy in the job ended it.", None, "It is in the submit file, or the site added it on submission."
    ),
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
