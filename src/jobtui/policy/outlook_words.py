"""Start estimates and a waiting job's standing, in words."""

from __future__ import annotations

import time
from collections.abc import Sequence

from jobtui.model.load import Hidden, Share
from jobtui.model.outlook import MODELS, PARTITION, TIME, Holding, Place, Standing
from jobtui.model.text import one_line
from jobtui.model.units import Duration, counted

HOLDERS_SHOWN = 4
_BASES = {"free now": "free now", "dry run": "by the scheduler's dry run", "past waits": "by your past waits"}
HIDDEN: dict[Hidden, str] = {
    "jobs": "The site hides other users' jobs, so who else waits or holds its nodes is not known.",
    "nodes": "The site hides its nodes, so what is free cannot be told.",
    "share": "The site does not tell your fair share.",
    "other-queues": "Jobs from other access points run here too; those that wait there are not counted.",
    "long-queue": "The queue is too long to read whole, so the counts are too low.",
}


def moment(epoch: int) -> str:
    """With the day only where it is not today."""
    then, days = time.localtime(epoch), (epoch - time.time()) / 86400
    is_today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%a %H:%M" if days < 6 else "%Y-%m-%d", then)


def start_of(place: Place) -> str:
    if place.start is None:
        return "not known"
    wait = round((place.start - time.time()) / 60) * 60
    return f"{moment(place.start)}, in {Duration(wait).rounded()}" if wait > 0 else "now"


def estimate_of(place: Place, is_brief: bool = False) -> str:
    """The start with its basis."""
    if place.basis == "unknown":
        return "no estimate"
    if place.basis == "free now" and start_of(place) == "now":
        return "free now"
    return f"{start_of(place)} ({place.basis if is_brief else _BASES[place.basis]})"


def name_of(place: Place, with_profile: bool = False) -> str:
    gpu = "any GPU" if place.gpu == "any" else place.gpu
    words = " in ".join(
        filter(None, [gpu, place.partition if gpu else place.partition and f"partition {place.partition}"])
    )
    words += f" for {place.changes[TIME]}" if TIME in place.changes else ""
    return one_line(": ".join(filter(None, [place.profile if with_profile or not words else "", words])))


def change_of(place: Place) -> str:
    """Like: on v100, in partition gpu"""
    phrases = {MODELS: "on {}", PARTITION: "in partition {}", TIME: "with a time of {}, if that is enough"}
    return ", ".join(phrases[field].format(value) for field, value in place.changes.items() if field in phrases)


def offer_of(place: Place) -> str:
    cautions = "".join(f"; {caution}" for caution in place.cautions)
    return one_line(f"{change_of(place)}: {estimate_of(place)}{cautions}")


def gpus_of(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" if name else counted(count, "GPU") for name, count in counts.items())


def until_of(holding: Holding) -> str:
    first, last = holding.first_end, holding.last_end
    if first is None:
        return "with no known end"
    if last is None:
        return f"some until {moment(first)}"
    return f"until {moment(first)}" if moment(first) == moment(last) else f"until {moment(first)} to {moment(last)}"


def share_of(share: Share) -> str:
    if share.factor is not None:
        return f"{share.factor:.2f} of 1 in account {share.account}"
    return f"priority {share.priority:,.0f}, place {share.rank} of {counted(share.users or 1, 'user')}"


def share_line(shares: Sequence[Share]) -> str:
    if not shares:
        return ""
    order = "higher goes first" if shares[0].factor is not None else "the lowest goes first"
    return f"Your fair share: {'; '.join(map(share_of, shares))} ({order})."


def standing_lines(standing: Standing) -> list[str]:
    lines = [_ahead(standing), *(_held(each, standing.user) for each in standing.holdings[:HOLDERS_SHOWN])]
    if rest := standing.holdings[HOLDERS_SHOWN:]:
        lines.append(f"The rest is held by {counted(len(rest), 'other user')}.")
    lines += [share_line(standing.shares), *(HIDDEN[part] for part in standing.hidden)]
    return [one_line(line) for line in lines if line]


def _ahead(standing: Standing) -> str:
    if standing.ahead is None:
        return ""
    if "jobs" in standing.hidden:
        return f"Ahead of it: {counted(standing.ahead, 'job')} of yours." if standing.ahead else ""
    own = f", {standing.own_ahead:,} of them yours" if standing.own_ahead else ""
    return f"Ahead of it: {counted(standing.ahead, 'job')}{own}." if standing.ahead else "No job is ahead of it."


def _held(holding: Holding, user: str) -> str:
    who = "You hold" if holding.user == user else f"{holding.user} holds"
    nodes = ", ".join(holding.nodes) if len(holding.nodes) < 3 else counted(len(holding.nodes), "node")
    what = f"{gpus_of(holding.gpus)} on {nodes}" if holding.gpus else f"{nodes} with {counted(holding.jobs, 'job')}"
    return f"{who} {what} {until_of(holding)}."
