"""What a user changed to get a refused job accepted, as changes to the profile that spare everyone the same refusal."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import JobtuiError
from jobtui.model.fields import Plain, to_plain, value_at
from jobtui.model.spec import Spec
from jobtui.model.units import Size
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.plan.fitting import with_site_defaults
from jobtui.store import profiles

# Giving one of these at all may be what the site wanted. Another amount is about the one job.
_AMOUNTS = ("resources.time", "resources.nodes", "resources.memory", "resources.tasks_per_node")
# These choose the nodes, so they hold only for jobs of the same kind, with GPUs or without.
_CHOICES = ("placement.partition", "placement.qos")
_ABOUT_NODES = ("constraint", "partition", "qos", "gres", "requirements")
_LITTLE_MEMORY = Size.parse("512M")
_MOST_WORDS = 150  # characters of a refusal in a comment


class Refusal(NamedTuple):
    spec: Spec
    words: str  # the site's


class Mends(NamedTuple):
    """Both are by dotted field of the profile."""

    changes: dict[str, Plain]
    words: dict[str, str]  # the refusal that each change answered


def lasting_mends(refusals: Sequence[Refusal], accepted: Spec, cluster: Cluster) -> Mends:
    """A site may name one fault at a time, so a job may have been refused several times, in this order."""
    changes = _needed(_changes(refusals[0].spec, accepted, cluster), refusals[0].spec, accepted, cluster)
    words = dict.fromkeys(changes, refusals[-1].words)
    attempts = [*(refusal.spec for refusal in refusals[1:]), accepted]
    for refusal, attempt in zip(refusals, attempts, strict=True):
        words |= {field: refusal.words for field in _changes(refusal.spec, attempt, cluster) if field in changes}
    directive = cluster.scheduler.traits.memory_directive
    was_dropped = any(_has_memory(refusal.spec) for refusal in refusals) and not _has_memory(accepted)
    if directive and was_dropped and (objection := _against_any_memory(accepted, cluster)):
        changes["directives"], words["directives"] = cluster.profile.directives | {directive: ""}, objection
    return Mends(changes, words)


def _has_memory(spec: Spec) -> bool:
    return bool(spec.resolved_steps()[0].resources.memory)


def _against_any_memory(accepted: Spec, cluster: Cluster) -> str:
    """The site's words if it refuses even a little, as opposed to the amount that the job had."""
    request = _request_of(accepted)
    return _objection(replace(request, resources=replace(request.resources, memory=_LITTLE_MEMORY)), cluster) or ""


def _needed(changes: dict[str, Plain], refused: Spec, accepted: Spec, cluster: Cluster) -> dict[str, Plain]:
    """Without the edits that were made on the side. Only a dry run that sees the refusal can tell those."""
    before, after = _request_of(refused), _request_of(accepted)
    if not changes or not _objection(before, cluster):
        return changes

    def is_needed(profile_field: str) -> bool:
        field = profile_field.partition(".")[2]
        if field.startswith("native."):  # nobody writes one of these on the side
            return True
        undone = Document(to_plain(after)).read(Spec, {field: to_plain(value_at(before, field) or "")})
        return _objection(undone, cluster) != ""

    return {field: value for field, value in changes.items() if is_needed(field)}


def _request_of(spec: Spec) -> Spec:
    step = spec.resolved_steps()[0]
    return Spec(command="true", resources=step.resources, placement=step.placement, native=step.native)


def _objection(request: Spec, cluster: Cluster) -> str | None:
    """The site's words in a dry run: empty if it accepts the request, and None if it could not be asked."""
    try:
        plan = compose.checked_plan(compose.Source(request), cluster)[0]
        answers = dry_run(plan, cluster, cluster.base_folder())
    except JobtuiError:
        return None
    return next((answer.words for answer in answers if answer.level == "error"), "")


def _changes(refused: Spec, accepted: Spec, cluster: Cluster) -> dict[str, Plain]:
    profile = cluster.profile
    before, after = (with_site_defaults(spec.resolved_steps()[0], profile) for spec in (refused, accepted))
    kind = "gpu_jobs" if after.resources.gpus.wanted else "cpu_jobs"
    changes: dict[str, Plain] = {}
    for field in (*_AMOUNTS, *_CHOICES, "placement.account"):
        old, new = value_at(before, field), value_at(after, field)
        if new and new != old and not (old and field in _AMOUNTS):
            changes[f"{kind if field in _CHOICES else 'defaults'}.{field}"] = to_plain(new)
    own_before = to_plain(before.native).get(profile.scheduler, {})
    for name, value in to_plain(after.native).get(profile.scheduler, {}).items():
        if value and value != own_before.get(name):
            changes[f"{kind if name.lower() in _ABOUT_NODES else 'defaults'}.native.{profile.scheduler}.{name}"] = value
    return changes


def keep(mends: Mends, cluster: Cluster) -> Path:
    """Writes them down with the site's words, and returns the file's path."""
    from jobtui.store.amending import amend

    comments = {field: f"set after: {_last_words(words)}" for field, words in mends.words.items()}
    path = amend(cluster.profile.name, mends.changes, comments)
    cluster.adopt(profiles.load(cluster.profile.name))
    return path


def _last_words(refusal: str) -> str:
    """A banner comes first, and the reason last."""
    lines = [" ".join(line.split()) for line in refusal.splitlines() if line.strip()]
    while len(lines) > 1 and len(" ".join(lines)) > _MOST_WORDS:
        del lines[0]
    return " ".join(lines)[: 2 * _MOST_WORDS]
