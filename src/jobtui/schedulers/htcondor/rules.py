"""The job attributes that a schedd's submit requirements, transforms and periodic rules ask about."""

from __future__ import annotations

import re
from typing import NamedTuple

from jobtui.model.units import Duration

# What the schedd's configuration is asked for.
SUBJECTS = ("SUBMIT_REQUIREMENT", "JOB_TRANSFORM", "SYSTEM_PERIODIC", "MAX_JOBS_PER_OWNER")

_CLOCK = re.compile(r"\btime\(\)|\b(CurrentTime|ServerTime|RemoteWallClockTime)\b", re.IGNORECASE)
_STRING = r'"(?:\\.|[^"\\])*"'
_NAME = re.compile(rf"{_STRING}|(?<![\w.])(?:MY\.)?([A-Za-z_]\w*)\b(?!\s*\(|\.)", re.IGNORECASE)
# Words of the language, and attributes that HTCondor itself gives a job.
_STANDARD = re.compile(
    r"true|false|undefined|error|is|isnt|Owner|User|OsUser|Iwd|Cmd|Args|Arguments|Env|Environment|In|Out|Err|UserLog|"
    r"QDate|ClusterId|ProcId|GlobalJobId|Requirements|Rank|(Current|Server)Time|EnteredCurrentStatus|ShadowBday|"
    r"Job(Universe|Status|Prio|BatchName|Notification|LeaseDuration|RunCount|StartDate|Current\w+)|"
    r"Request(Cpus|Memory|Disk|GPUs)|RequireGPUs|Allowed(Job|Execute)Duration|Num[A-Z]\w+|Total\w+|Cumulative\w+|"
    r"Committed\w+|Remote\w+|Last\w+|Exit\w+|Hold\w+|Transfer\w+|Stream\w+|ShouldTransferFiles|WhenToTransferOutput|"
    r"\w+Usage|\w+Size(_RAW)?|DAG\w+|InteractiveJob|Want(Docker|Container)\w*|(Docker|Container)Image|x509\w+|"
    r"(Min|Max)Hosts|NiceUser|NotifyUser|Condor(Version|Platform)|FileSystemDomain|AcctGroupUser",
    re.IGNORECASE,
)
_GROUP = re.compile("AcctGroup|AccountingGroup", re.IGNORECASE)


class TimeAttribute(NamedTuple):
    name: str
    unit: Duration
    default: Duration | None  # what a job gets that does not set it


class Demands(NamedTuple):
    times: list[TimeAttribute]
    required: dict[str, str]  # attributes that a job must set, each with the site's words for its absence
    needs_group: str | None  # the site's words, if accounting_group is required
    most_jobs: int | None


def parse_config(text: str) -> dict[str, str]:
    """`condor_config_val -dump`. A value may go on over several lines."""
    settings: dict[str, str] = {}
    name = ""
    for line in text.splitlines():
        start = re.match(r"((?:\w+\.)?(?:" + "|".join(SUBJECTS) + r")\w*) *@?=(.*)", line, re.IGNORECASE)
        if start:
            name = start[1].rpartition(".")[2].upper()
            settings[name] = start[2].strip()
        elif name and not line.startswith("#"):
            settings[name] += f"\n{line}"
    return {name: value.strip() for name, value in settings.items()}


def demands_of(settings: dict[str, str]) -> Demands:
    transforms = "\n".join(settings.get(f"JOB_TRANSFORM_{name}", "") for name in _listed(settings, "JOB_TRANSFORM"))
    periodic = [
        value
        for name, value in settings.items()
        if re.match("SYSTEM_PERIODIC_(REMOVE|HOLD)", name) and not re.search("_(REASON|SUBCODE|NAMES)(_|$)", name)
    ]
    times = {each.name.lower(): each for rule in periodic for each in _time_attributes(rule, transforms)}
    required, needs_group = {}, None
    for name in _listed(settings, "SUBMIT_REQUIREMENT"):
        key = f"SUBMIT_REQUIREMENT_{name}"
        if settings.get(f"{key}_IS_WARNING", "").lower() == "true":
            continue
        rule, words = settings.get(key, ""), _text_of(settings.get(f"{key}_REASON", ""))
        for attribute in _own_attributes(rule):
            if _is_optional(attribute, rule) or _is_set_by(attribute, transforms):
                continue
            if _GROUP.fullmatch(attribute):
                needs_group = words
            elif attribute.lower() in times or re.search("time|wall|duration", attribute, re.IGNORECASE):
                times.setdefault(attribute.lower(), TimeAttribute(attribute, _unit_in_name(attribute), None))
                required[attribute] = words
            else:
                required[attribute] = words
    most = settings.get("MAX_JOBS_PER_OWNER", "")
    return Demands(list(times.values()), required, needs_group, int(most) if most.isdecimal() else None)


def _listed(settings: dict[str, str], kind: str) -> list[str]:
    return re.findall(r"\w+", settings.get(f"{kind}_NAMES", "").upper())


def _text_of(expression: str) -> str:
    return "".join(re.sub(r"\\(.)", r"\1", text[1:-1]) for text in re.findall(_STRING, expression)) or expression


def _own_attributes(expression: str) -> list[str]:
    """Those that only a user or the site would set."""
    return list(dict.fromkeys(name for name in _NAME.findall(expression) if name and not _STANDARD.fullmatch(name)))


def _is_optional(attribute: str, rule: str) -> bool:
    """The rule has a case for its absence."""
    absent = rf"(?<!!)isUndefined\(\s*(MY\.)?{attribute}\s*\)|{attribute}\s*(=\?=|\bis\b)\s*undefined|{attribute}\s*\?:"
    tolerant = rf"{attribute}\s*(=!=|\bisnt\b)\s*(?!\s|undefined)"
    is_ruled_out = re.search(rf"{attribute}\s*(=!=|\bisnt\b)\s*undefined", rule, re.IGNORECASE)
    return bool(re.search(f"{absent}|{tolerant}", rule, re.IGNORECASE)) and not is_ruled_out


def _is_set_by(attribute: str, transforms: str) -> bool:
    return bool(_assignment(attribute, transforms))


def _assignment(attribute: str, transforms: str) -> re.Match[str] | None:
    """A transform's statement, in today's form or as an old ClassAd."""
    statement = rf"(?im)\b(?P<verb>(?:eval_?)?set|default)[ _]+{attribute}\b[ =]*(?P<value>[^;\n]*)"
    return re.search(statement, transforms)


def _time_attributes(rule: str, transforms: str) -> list[TimeAttribute]:
    """Those that a rule holds against the time that a job has run."""
    found = []
    for comparison in re.split(r"&&|\|\|", rule):
        if not _CLOCK.search(comparison) or not re.search("[<>]", comparison):
            continue
        for name in _own_attributes(comparison):
            if not _is_a_word(name, comparison):
                found += _traced(name, _unit(name, comparison), comparison, transforms)
    return found


def _traced(name: str, unit: int, expression: str, transforms: str) -> list[TimeAttribute]:
    """A transform may work the attribute out from another, which is then the one for the job to set."""
    assignment = _assignment(name, transforms)
    value = assignment["value"] if assignment else ""
    sources = [source for source in _own_attributes(value) if not _is_a_word(source, value)]
    if sources and name not in sources and assignment and assignment["verb"].lower() != "default":
        source = sources[0]
        source_unit = unit * _unit(source, value)
        return [TimeAttribute(source, Duration(source_unit), _default(source, source_unit, value, transforms))]
    return [TimeAttribute(name, Duration(unit), _default(name, unit, expression, transforms))]


def _is_a_word(name: str, expression: str) -> bool:
    """It is compared with text, so it names a class of job and carries no number."""
    return bool(re.search(rf'{name}\s*(==|=\?=|=!=|!=)\s*"', expression))


def _unit(name: str, expression: str) -> int:
    operand = rf"\(?\s*(?:MY\.)?{name}(?:\s*\?:\s*\d+)?\s*\)?"
    product = re.search(rf"((?:\d+\s*\*\s*)*){operand}((?:\s*\*\s*\d+)*)", expression, re.IGNORECASE)
    divisor = re.search(r"\)\s*/\s*(\d+)\s*\)?\s*>", expression)
    unit = int(divisor[1]) if divisor else 1
    for factor in re.findall(r"\d+", product[1] + product[2]) if product else ():
        unit *= int(factor)
    return unit or 1


def _unit_in_name(name: str) -> Duration:
    return Duration(3600 if re.search("hours?|hrs", name, re.I) else 60 if re.search("min(ute)?s", name, re.I) else 1)


def _default(name: str, unit: int, expression: str, transforms: str) -> Duration | None:
    assignment = _assignment(name, transforms)
    fallback = re.search(rf"{name}\s*\?:\s*(\d+)\s*(?!\s*\*|\d)", f"{expression}\n{transforms}")
    number = fallback[1] if fallback else assignment["value"].strip() if assignment else ""
    return Duration(int(number) * unit) if number.isdecimal() and 0 < int(number) * unit < 2**31 else None
