"""The user's share and limits, and what the site does not tell."""

from __future__ import annotations

from jobtui.model.load import Load
from jobtui.policy.outlook_words import HIDDEN, share_of
from jobtui_widgets.toned import Toned


def allowance_lines(load: Load) -> list[Toned]:
    lines: list[Toned] = [[("Fair share ", "muted"), (share_of(share), "")] for share in load.shares]
    lines += [[(HIDDEN[part], "warn")] for part in load.hidden]
    by_scope: dict[str, list[str]] = {}
    for limit in load.limits:
        by_scope.setdefault(limit.scope, []).append(f"{limit.value} {limit.what}")
    lines += [[(f"{scope}: ", "muted"), (f"at most {', '.join(limits)}", "")] for scope, limits in by_scope.items()]
    return lines if by_scope else [*lines, [("No limits are listed for you.", "muted")]]
