"""The settings of notice.sh and outcome.sh."""

from __future__ import annotations

import json
import re
import shlex

from jobtui.model.plan import Plan
from jobtui.schedulers.runtime import secrets
from jobtui.schedulers.shell import function

URL_FILE = "notice.url"


def has_notice(plan: Plan) -> bool:
    """Whether a helper outlasts the run, to tell of its end or to delete its secrets."""
    return plan.notify.tells_of_end or secrets.are_kept_by(plan)


def helper_settings(plan: Plan) -> list[str]:
    packed = " ".join(f"{step.name}:{step.count}" for step in plan.steps if step.crew)
    return [packed and f"packed_steps={shlex.quote(packed)}", *_notice_settings(plan), *_secret_settings(plan)]


def _secret_settings(plan: Plan) -> list[str]:
    return [
        secrets.unsetting(plan),
        function("forget_secrets", [secrets.forgetting(plan.folder)]) if secrets.are_kept_by(plan) else "",
    ]


def _notice_settings(plan: Plan) -> list[str]:
    if not plan.notify.tells_of_end:
        return []
    # These would start a mention or a link in a chat.
    harmless_name = re.sub(r"[<>&@`*\[\]]", " ", plan.name[:200])
    settings = {
        "run_name": plan.name,
        "json_name": json.dumps(plan.name)[1:-1],
        "chat_name": json.dumps(harmless_name)[1:-1],
        "task_count": str(sum(step.count for step in plan.steps)),
    }
    lines = [" ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())]
    return [*lines, f"notice_command={shlex.quote(plan.notify.command)}" if plan.notify.command else ""]


def url_file(plan: Plan) -> str:
    """For `curl --config`."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", plan.notify.url)
    return f'url = "{escaped}"\n'


def url_in(text: str) -> str:
    """The reverse of `url_file`."""
    return re.sub(r"\\(.)", r"\1", text.strip().removeprefix('url = "').removesuffix('"'))
