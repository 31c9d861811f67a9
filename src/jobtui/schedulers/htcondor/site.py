"""The job attributes by which a pool knows a job's time and who pays for it."""

from __future__ import annotations

import re

from jobtui.model.plan import Plan
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.schedulers.base import site_directives
from jobtui.schedulers.htcondor.client import literal, quoted

HELPER_ENVIRONMENT = "getenv = PATH, HOME, USER, CONDOR_CONFIG, PYTHONPATH, http_proxy, https_proxy, no_proxy"


def time_attributes(profile: Profile, seconds: int | None) -> dict[str, int]:
    units = profile.htcondor.time_attributes
    return {name.lstrip("+"): -(-seconds // unit) for name, unit in units.items()} if seconds else {}


def time_requirements(profile: Profile, seconds: int | None) -> list[str]:
    """condor_submit takes RequestX for an amount of X that a machine must offer, unless the job speaks of X itself."""
    requests = (name for name in time_attributes(profile, seconds) if name.lower().startswith("request"))
    return [f"(TARGET.{name[7:]} ?: {name}) >= {name}" for name in requests]


def attributes(profile: Profile, spec: Spec, seconds: int | None) -> dict[str, object]:
    account, project = spec.placement.account, profile.htcondor.project_attribute.lstrip("+")
    settings: dict[str, object] = {f"+{name}": value for name, value in time_attributes(profile, seconds).items()}
    if project:
        return settings | {f"+{project}": account and literal(quoted(account))}
    return settings | {"accounting_group": literal(account)}


def native_for_helpers(spec: Spec) -> dict[str, str]:
    """The user's own settings that say whose a job is, and hold for every task alike."""
    return {
        name: value
        for name, value in spec.native.htcondor.items()
        if name.lower().startswith(("+", "my.", "accounting_group")) and not PLACEHOLDER.search(value)
    }


def helper_attributes(plan: Plan) -> list[str]:
    """The submit lines that DAGMan and the other helpers share with the run's own jobs."""
    if not plan.steps:
        return []
    spec = plan.steps[0].spec
    longest = max(step.job_time or 0 for step in plan.steps)
    settings = site_directives(plan.profile, attributes(plan.profile, spec, longest), native_for_helpers(spec))
    if any(re.match(r"(?i)(\+|my\.)request", name) for name in settings):  # or the schedd would have to offer it
        settings["+Requirements"] = "true"
    return [f"{name} = {value}" for name, value in settings.items()]
