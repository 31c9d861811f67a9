"""Why a job waits, is held or ended, in terms that no scheduler owns. Each scheduler's parser supplies them."""

from __future__ import annotations

from typing import Literal

Cause = Literal[
    "",  # none is known, or an exit code tells all
    # It waits
    "priority",
    "busy-nodes",
    "nodes-down-or-kept",
    "node-down",
    "node-down-or-kept",
    "maintenance",
    "start-time",
    "building",
    "build-failed",
    "dependency",
    "dependency-failed",
    "throttle",
    "awaits-worker",
    "partition-time-limit",
    "account-time-limit",
    "partition-node-limit",
    "no-such-node",
    "partition-closed",
    "reservation",
    "licence",
    "account-not-allowed",
    "allocation-spent",
    "job-too-large",
    "job-too-small",
    "usage-limit",
    "about-to-start",
    "matchmaking",
    "suspended",
    "brief-hold",
    "topology",
    "reservation-invalid",
    "features",
    "other-reason",  # the scheduler gives one that jobtui does not know
    "unfamiliar-state",  # likewise for its state, so it is taken as unfinished
    # It is held
    "held-by-user",
    "held-by-staff",
    "held-by-scheduler",
    "launch-failed",
    "login-environment",
    "requeued-too-often",
    "reservation-deleted",
    "own-policy",
    "node-policy",
    "site-policy",
    "undefined-policy",
    "credentials",
    "cannot-execute",
    "output-file",
    "input-file",
    "output-transfer",
    "input-transfer",
    "working-folder",
    "missed-start",
    "event-log",
    "input-too-large",
    "output-too-large",
    "over-request",
    "container-image",
    "job-duration",
    # It was stopped, or could not begin
    "timeout",
    "out-of-memory",
    "node-failed",
    "boot-failed",
    "preempted",
    "deadline",
    "log-unwritable",
    "no-worker-left",
    "ends-workers",
    "no-folder",
    "outputs-not-kept",
    "results-lost",
    "shared-file-changed",
    "out-of-parts",
    "removed-by-site",
    "removed-by-own-policy",
    # It is not in the queue, and has no outcome
    "not-found",  # a witness may still tell
    "lost",  # every witness has answered
]

# The causes of a job that waits for nothing but its turn.
ONLY_ITS_TURN: frozenset[Cause] = frozenset(
    {"", "priority", "busy-nodes", "nodes-down-or-kept", "node-down-or-kept", "maintenance", "matchmaking"}
)
