"""The part of the condor_* tools that jobtui uses, done with the Python bindings: `bindings.py q -format ...`.

The bindings hold the GIL for a whole call, for ever on a silent schedd, so each call is a process of its
own that a deadline can end. It imports nothing of jobtui, to start quickly.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

try:
    import classad2 as classad
    import htcondor2 as htcondor
except ImportError:
    sys.exit("the htcondor package is not installed; install it, or set htcondor.client to tools")


def schedd_named(name: str | None) -> Any:
    if name:
        location = htcondor.Collector().locate(htcondor.DaemonType.Schedd, name)
        # Some releases locate None, which would stand for this host's schedd.
        return htcondor.Schedd(location or sys.exit(f"HTCondor: no schedd is named {name}"))
    try:
        return htcondor.Schedd()
    except Exception:  # this host has none of its own
        for location in sorted(
            htcondor.Collector().locateAll(htcondor.DaemonType.Schedd), key=lambda ad: "@" in ad["Name"]
        ):
            return htcondor.Schedd(location)
        raise


def as_text(value: Any) -> str:
    if isinstance(value, classad.Value):
        return str(value.name).lower()
    if isinstance(value, list):
        return "{ " + ",".join(map(as_text, value)) + " }"
    return (
        str(value).lower()
        if isinstance(value, bool)
        else repr(value)
        if isinstance(value, classad.ClassAd)
        else str(value)
    )


def evaluated(ad: Any, name: str) -> str:
    try:
        return as_text(ad.eval(name))
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def print_ads(ads: Iterable[Any], options: argparse.Namespace) -> None:
    columns = [
        (form.removeprefix("%v").replace(r"\n", "\n"), name, None if name.isidentifier() else classad.ExprTree(name))
        for form, name in options.format
    ]
    for ad in ads:
        if options.long:
            print(ad.printOld())
        present = {name.lower() for name in ad}
        for end, name, expression in columns:
            if expression is not None:
                ad["JobtuiValue"], name = expression, "JobtuiValue"
            is_set = expression is not None or name.lower() in present
            sys.stdout.write((evaluated(ad, name) if is_set else "undefined") + end)


def projection(options: argparse.Namespace) -> list[str]:
    names = [name for _, name in options.format]
    return names if all(name.isidentifier() for name in names) else []


def query(options: argparse.Namespace) -> None:
    schedd = schedd_named(options.name)
    if options.totals:
        print(
            f"Total for query: {schedd.query(options.constraint, opts=htcondor.QueryOpt.SummaryOnly)[0]['Jobs']} jobs"
        )
    elif options.factory:
        ads = schedd.query(f"({options.constraint}) && ProcId is undefined", opts=htcondor.QueryOpt.IncludeClusterAd)
        print_ads(ads, options)
    else:
        print_ads(schedd.query(options.constraint, projection(options), limit=options.limit), options)


def history(options: argparse.Namespace) -> None:
    since = classad.ExprTree(options.since) if options.since else None
    print_ads(
        schedd_named(options.name).history(options.constraint, projection(options), options.limit, since), options
    )


def status(options: argparse.Namespace) -> None:
    print_ads(htcondor.Collector().query(htcondor.AdType.Startd, options.constraint, projection(options)), options)


def priorities(options: argparse.Namespace) -> None:
    for ad in htcondor.Negotiator().getPriorities():
        print(ad.printOld())


def submit(options: argparse.Namespace) -> None:
    *settings, path = options.words
    statements, queue, rest = re.split(r"(?im)^(\s*queue\b|\Z)", Path(path).read_text() + "\n", maxsplit=1)
    description = htcondor.Submit("\n".join([*settings, statements, *options.append, queue + rest]))
    if options.dry_run:  # the bindings have no dry run, but this finds what is not an expression
        for name in description:
            if re.match(r"(?i)MY\.|\+|require|rank$|periodic_(hold|release|remove)$|on_exit_", name):
                classad.ExprTree(description.expand(name) or "true")
        return
    if warning := description.issue_credentials():
        sys.exit(f"visit {warning} to get the job's credentials")
    result = schedd_named(options.name).submit(description)
    print(f"{result.cluster()}.0 - {result.cluster()}.{max(result.num_procs() - 1, 0)}")


def jobs_constraint(ids: list[str]) -> str:
    return " || ".join("(ClusterId == " + id.replace(".", " && ProcId == ") + ")" for id in ids)


def act(options: argparse.Namespace) -> None:
    action = getattr(htcondor.JobAction, {"rm": "Remove"}.get(options.tool, options.tool.title()))
    schedd = schedd_named(options.name)
    clusters, jobs = ([id for id in options.words if ("." in id) == is_job] for is_job in (False, True))
    # Only a cluster that is named alone takes its factory of unborn jobs with it.
    for chosen in [*(f"ClusterId == {id}" for id in clusters), *([jobs] if jobs else [])]:
        result = schedd.act(action, chosen)
        if result["TotalPermissionDenied"] or result["TotalError"]:  # it raises nothing by itself
            sys.exit(f"the schedd refused to {options.tool} {chosen}")


def edit(options: argparse.Namespace) -> None:
    ids = [word for word in options.words if re.fullmatch(r"[\d.]+", word)]
    for setting in options.words[len(ids) :]:
        name, _, value = setting.partition("=")
        schedd_named(options.name).edit(jobs_constraint(ids), name, classad.ExprTree(value))


def settings(options: argparse.Namespace) -> None:
    if not options.dump:
        print(htcondor.param.get(options.words[0], ""))
        return
    for name in htcondor.param:
        if options.words[0].lower() in name.lower():
            print(f"{name} = {htcondor.param.get(name, '')}")


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("tool")
    parser.add_argument("words", nargs="*")
    parser.add_argument("-constraint", default="true")
    parser.add_argument("-format", nargs=2, action="append", default=[])
    parser.add_argument("-append", action="append", default=[])
    parser.add_argument("-limit", type=int, default=-1)
    for option in ("-name", "-since", "-scanlimit", "-dry-run"):
        parser.add_argument(option)
    flags = "-allusers -totals -factory -long -modular -terse -disable -schedd -expand -dump"
    for flag in flags.split():
        parser.add_argument(flag, action="store_true")
    options = parser.parse_intermixed_args()
    tools = {"q": query, "history": history, "status": status, "submit": submit, "qedit": edit, "userprio": priorities}
    try:
        if options.tool == "version":
            print(htcondor.version())
        elif options.tool == "config_val":
            settings(options)
        else:
            tools.get(options.tool, act)(options)
    except Exception as error:  # each release raises types of its own
        sys.exit(f"HTCondor: {error}")


if __name__ == "__main__":
    main()
