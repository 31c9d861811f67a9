"""Submitting a run exactly once.

The run's folder is uploaded whole, then one script claims it with mkdir and calls the scheduler. Both are safe
to repeat: after a lost connection the script finds its own claim, and reports what the first try did.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import ClusterError, JobtuiError
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import HELPER, Run, Turn
from jobtui.model.run_folder import IDS, JOURNAL, LOGS, OUTPUTS, SUBMIT_OUTPUT, SUBMITTED, UNSENT, USAGE
from jobtui.schedulers.runtime.notice import URL_FILE, url_file
from jobtui.services.code.delivery import delivery_functions
from jobtui.services.code.provenance import Provenance
from jobtui.services.data.fingerprints import Inputs
from jobtui.services.data.run_data import Provision, current_data, sources_in
from jobtui.services.submit import in_flight
from jobtui.services.submit.errors import Overtaken, Refused, Uncertain, again, before_submitting
from jobtui.services.submit.run_place import move_script
from jobtui.services.submit.submission import Submission
from jobtui.store import claim, run_homes
from jobtui.store.runs import record_files
from jobtui.transport.files import Progress, Secret, create_folder
from jobtui.transport.files import Source as Entry

# The schedulers' own words for a lost answer. A failed commit that gives a reason after it is a refusal.
_MAY_HAVE_WORKED = re.compile(
    r"Socket timed out|timed out waiting for the scheduler|Zero Bytes|Connection reset|CEDAR|Failed to commit.*\Z"
)
MOVE_PATIENCE = 600  # seconds
CHEAP_TO_REPEAT = 2**20  # bytes of code, which go a second time if the data proves to be lacking
MOST_WORDS = 20_000  # characters of what a site says


def send(submission: Submission, progress: Progress | None = None) -> str:
    """Returns what the scheduler printed beside the ids, such as warnings."""
    id = submission.run.id
    try:
        in_flight.note(id, f"{id} was not submitted")
        words = _send(submission, progress)
    except JobtuiError:  # it says what became of the run
        in_flight.settle(id)
        raise
    in_flight.settle(id, f"{id} was submitted, and goes on")
    return words


def _send(submission: Submission, progress: Progress | None) -> str:
    cluster, id = submission.cluster, submission.run.id
    before_submitting(lambda: _provide(submission, progress))
    in_flight.note(id, f"{id} may have been submitted. Before submitting again, see: jobtui tasks {id}")
    run_homes.note_submit(id, cluster.profile)
    try:
        result = again(lambda: cluster.transport.run(_launch(submission), submission.secrets.stdin()))
    except ClusterError as error:
        raise _uncertain(id, str(error)) from None
    if place := result.text.strip(".\n"):
        cluster.follow_to(place)
    words = result.stderr.strip()[-MOST_WORDS:]
    if result.status == claim.TURN_TAKEN and submission.lineage:
        _remove_folder(submission)
        raise Overtaken(f"{submission.lineage.first.id} was rerun or extended meanwhile, so nothing was submitted")
    if result.status:
        _after_failure(submission, words or "the submit failed and left no word; is the disk full?")
    return words


def _provide(submission: Submission, progress: Progress | None) -> None:
    """The data, and the run's folder. Making the folder tells whether the data is there, which saves a round trip."""
    plan, upload = submission.plan, submission.upload
    chosen = {each.source for each in submission.data}
    others = [source for source in sources_in(step.spec for step in plan.steps) if source not in chosen]
    data = (*submission.data, *current_data(others, Path(submission.run.origin)))
    provision = Provision(submission.cluster, plan, data, progress)
    is_costly_to_repeat = upload and (upload.summary().new_size or 0) > CHEAP_TO_REPEAT
    if provision.is_new or is_costly_to_repeat:
        provision.put_on_shelf()
    provision.around(lambda: _create_folder(submission, provision, progress))


def _create_folder(submission: Submission, provision: Provision, progress: Progress | None) -> None:
    cluster, run, upload = submission.cluster, submission.run, submission.upload
    folder, inputs = cluster.runs.folder(run.id), Inputs.of(cluster, submission.plan, run.has_upload)
    own: dict[str, Entry] = {**provision.entries(), **inputs.entries()}
    script = provision.script() + inputs.script() + submission.preparing
    if upload:
        upload.take_in_edits()
        run = replace(run, code=upload.snapshot.record(run.id))
        upload.send(cluster, folder, _entries(submission, run, upload.snapshot.provenance) | own, script, progress)
    else:
        script = delivery_functions() + script if submission.preparing else script or ":"
        create_folder(cluster.transport, folder, _entries(submission, run, submission.checkout) | own, progress, script)
    if folder != submission.plan.folder:
        cluster.transport.run(move_script(folder, submission.plan.folder), timeout=MOVE_PATIENCE).checked()


def _entries(submission: Submission, run: Run, checkout: Provenance | None) -> dict[str, Entry]:
    plan, heritage = submission.plan, submission.lineage and submission.lineage.heritage
    entries: dict[str, Entry] = dict.fromkeys((LOGS, JOURNAL, USAGE, OUTPUTS))
    entries |= dict.fromkeys((SUBMIT_OUTPUT, UNSENT), "")
    entries |= record_files(run, {step.name: step.tasks for step in plan.steps}) | dict(submission.files)
    entries |= checkout.files() if checkout else {}
    entries |= heritage.entries() if heritage else {}
    if run.labels:
        entries[f"{OUTPUTS}/labels.json"] = msgspec.json.format(msgspec.json.encode(run.labels)).decode() + "\n"
    if plan.notify.url:
        entries[URL_FILE] = Secret(url_file(plan))
    return entries


def _launch(submission: Submission) -> str:
    cluster, folder, lineage = submission.cluster, submission.plan.folder, submission.lineage
    script = shlex.quote(f"{folder}/submit.sh")
    submit = cluster.scheduler.commands.as_user(f'"$(command -v bash || echo sh)" {script}')
    lines = [f"cd {shlex.quote(submission.start)} || return", submit]
    if lineage and lineage.turn:
        turn = Turn(submission.run.id, lineage.joins)
        lines.insert(1, claim.take_turn(cluster.runs.folder(lineage.first.id), lineage.turn, turn))
    return submission.secrets.submit_once(folder, lines)


def _uncertain(id: str, reason: str) -> Uncertain:
    return Uncertain(reason, advice=f"It may have been submitted. Before submitting again, see: jobtui tasks {id}")


def _after_failure(submission: Submission, words: str) -> None:
    """Returns only if the run is whole in the queue after all; else nothing of it is left."""
    cluster, id = submission.cluster, submission.run.id
    may_have_worked = bool(_MAY_HAVE_WORKED.search(words))
    found = _in_queue(submission)  # a wrapper may have submitted, and hidden the id
    if may_have_worked and not found:  # a scheduler that is slow to answer may be slow to act
        raise _uncertain(id, words)
    if may_have_worked and cluster.scheduler.is_one_call(submission.plan):
        note = f"echo '{found[0].group} {found[0].step or HELPER} 0' >>{IDS} && mv {UNSENT} {SUBMITTED}"
        with suppress(ClusterError):  # the job itself names its run
            cluster.transport.run(f"cd {shlex.quote(submission.plan.folder)} && {note}")
        return
    left = {job.group: Job(job.group, job.group, schedd=job.schedd) for job in found if job.state in ACTIVE}
    try:
        cluster.scheduler.apply(cluster.scheduler.action_commands("cancel", list(left.values())))
    except ClusterError:
        raise _uncertain(id, words) from None
    _remove_folder(submission)
    raise Refused(words)


def _remove_folder(submission: Submission) -> None:
    cluster, id = submission.cluster, submission.run.id
    folders = shlex.join([submission.plan.folder, cluster.runs.folder(id)])
    with suppress(ClusterError):  # a folder that was never submitted is listed nowhere
        cluster.transport.run(f"rm -rf {folders} {shlex.quote(cluster.shelf())}/*/users/{id}")


def _in_queue(submission: Submission) -> list[Job]:
    try:
        return [job for job in submission.cluster.scheduler.queue(fresh=True).jobs if job.run == submission.run.id]
    except ClusterError:
        return []
