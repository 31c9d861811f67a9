"""Learning a Slurm site's rules from dry runs: what a job must say, and what it must not."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec.structs import replace

from jobtui.model.fields import merged, set_fields
from jobtui.model.lessons import Lessons
from jobtui.model.profile import folder_for
from jobtui.model.rules import Rule
from jobtui.model.spec import Spec
from jobtui.model.units import Duration
from jobtui.schedulers.base import Answer
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.discovery import read_cluster
from jobtui.schedulers.slurm.dry_run import try_script
from jobtui.schedulers.slurm.render import clock, directive_line
from jobtui.schedulers.slurm.search import Budget, Move, Options, least_needed, search

MOST_DRY_RUNS = 36  # two more confirm the finished profile, and one precedes the trial job
MOST_FOR_CPU = 17
KEPT_AFTER_GPU = 4  # the search for a GPU job may use all but these
USUAL_TIME = Duration(3600)
FOLDER = "folder"  # not an option: where sbatch is called
# Where a site hides its partitions.
_COMMON_CPU_PARTITIONS = ("normal", "batch", "compute", "standard", "cpu", "shared")
_COMMON_GPU_PARTITIONS = ("gpu", "gpus", "gpu-shared")
_SOURCES = {
    "scheduler_version": "from scontrol",
    "max_batch": "the largest array, from scontrol",
    "accounts": "yours, from sacctmgr",
    "partitions": "a rule for each size of node, from scontrol and sinfo",
    "qos": "from sacctmgr",
    "limits": "of your accounts, from sacctmgr",
    "guessed": "a site may take names that it does not list",
    "gpus": "from sinfo",
    "gpu_request": "by how sinfo describes the GPUs",
    "directives": "no node lists a GPU resource",
    "slurm": "from scontrol",
}
# The fields that make a job say an option, with the value that a profile gives them.
_DEFAULTS = {
    "nodes": ("resources.nodes", "1", "a node count"),
    "ntasks-per-node": ("resources.tasks_per_node", "1", "a task count"),
    "ntasks": ("native.slurm.ntasks", "1", "--ntasks"),
    "mem": ("resources.memory", "1G", "memory"),
    "mem-per-cpu": ("resources.memory", "1G", "memory"),
}


class Experiments:
    def __init__(self, commands: Commands, lessons: Lessons) -> None:
        self.commands, self.lessons = commands, lessons
        self.budget = Budget(self._try, MOST_DRY_RUNS)
        lessons.say("Reading what Slurm says of itself")
        self.report = read_cluster(commands)
        self.has_own_rules = not (lessons.base.partitions or lessons.base.gpus)

    def run(self) -> None:
        self._note_report()
        self.lessons.say("Trying a job without GPUs")
        if (options := self._cpu_job()) is None:
            return
        self._note_cpu_job(options)
        self._try_memory(options)
        self._try_naming_partition(options)
        self._gpu_job(options)
        self._try_longer_qos(options)

    def _try(self, options: Options) -> Answer:
        directives = [directive_line(name, value) for name, value in options.items() if name != FOLDER]
        login = self.commands.transport.login
        folder = folder_for(options[FOLDER], login.home, login.user) if FOLDER in options else ""
        answer = try_script(self.commands, "\n".join(["#!/bin/sh", *directives, "true\n"]), folder)
        shown = " ".join(f"--{name}={value}" for name, value in options.items() if name != FOLDER) or "no options"
        self.lessons.say(f"  {'accepted' if answer.is_accepted else 'refused '} {shown}{folder and f' from {folder}'}")
        return answer

    def _note_report(self) -> None:
        for words in self.report.denials:
            self.lessons.say(f"Doing without {words}")
        kept = _SOURCES if self.has_own_rules else ("scheduler_version", "accounts", "limits", "slurm")
        for field, value in set_fields(self.report.profile).items():
            if field in kept:
                self.lessons.learn(field, value, _SOURCES[field])

    def _given(self, jobs: Spec) -> Options:
        """What the user or an extended profile says already."""
        profile = merged(self.lessons.base, self.lessons.given)
        spec = merged(profile.defaults, jobs)
        options = {name.lstrip("-"): value for name, value in spec.native.slurm.items()}
        options |= {name: getattr(spec.placement, name) for name in ("account", "partition", "qos")}
        options |= {"time": clock(spec.resources.time) if spec.resources.time else "", FOLDER: profile.work_folder}
        return {name: value for name, value in options.items() if value}

    def _cpu_job(self) -> Options | None:
        given = self._given(self.lessons.profile.cpu_jobs)
        if self.budget.accepts(given):
            return given
        account = next(iter(self.report.access.accounts), "")
        generous = Move("", {"account": account, "time": "0-00:05:00", "nodes": "1"}).applied_to({}) | given
        moves = [move for move in self._cpu_moves() if not given.keys() & move.options.keys()]
        found = search(generous, moves, self.budget, MOST_FOR_CPU)
        if found is None and not account and "account" not in given and self._ask_for_account(generous):
            return self._cpu_job()
        return found and least_needed(found, [name for name in reversed(found) if name not in given], self.budget)

    def _ask_for_account(self, refused: Options) -> bool:
        answer = self.budget.answer(refused)
        account = self.lessons.ask(f"{answer.words if answer else ''}\nWhich account do your jobs use here, if any?")
        if account:
            self.lessons.take_answer("defaults.placement.account", account)
        return bool(account)

    def _cpu_moves(self) -> list[Move]:
        partitions = self._partitions(has_gpus=False) or _COMMON_CPU_PARTITIONS
        return [
            *_choosing("partition", partitions),
            *_choosing("constraint", self._features(partitions) or ["cpu"]),
            *_choosing("qos", self._qos_names()),
            *_choosing("account", self.report.access.accounts[1:]),
            Move("memory", {"mem": "1G", "mem-per-cpu": ""}),
            Move("memory", {"mem-per-cpu": "1G", "mem": ""}),
            Move("tasks", {"ntasks-per-node": "1", "ntasks": ""}),
            Move("tasks", {"ntasks": "1", "ntasks-per-node": ""}),
            *(Move(FOLDER, {FOLDER: folder}) for folder in self.lessons.folders),
            Move("time", {"time": clock(USUAL_TIME)}),
            Move("node", {"nodes": ""}),
            Move("account", {"account": ""}),
        ]

    def _partitions(self, has_gpus: bool) -> list[str]:
        """The likeliest first."""
        rules = self.lessons.profile.partitions
        if any(rule.has_gpus for rule in rules):
            rules = tuple(rule for rule in rules if rule.has_gpus == has_gpus) or rules
        ordered = sorted(rules, key=lambda rule: (("gpu" in rule.name.lower()) != has_gpus, rule.only_when_named))
        return list(dict.fromkeys([*(rule.name for rule in ordered if rule.name), *self.report.access.partitions]))

    def _features(self, partitions: Iterable[str]) -> list[str]:
        survey = self.report.survey
        by_partition = [
            table.get(name, ()) for table in (survey.shared_features, survey.features) for name in partitions
        ]
        return list(dict.fromkeys(feature for features in by_partition for feature in features))

    def _qos_names(self) -> list[str]:
        ordinary = self.report.access.ordinary_qos
        listed = sorted((rule.name for rule in self.lessons.profile.qos if rule.name), key=lambda n: n not in ordinary)
        return list(dict.fromkeys(spelling for name in listed for spelling in (name, _stem(name))))

    def _gpu_qos_names(self) -> list[str]:
        """The likeliest first: the user's own, but for the default one, which a job has had anyway."""
        usual = {rule.name for rule in self.lessons.profile.qos if rule.default}
        own = {_stem(name) for name in self.report.access.granted_qos if name not in usual}
        return sorted(self._qos_names(), key=lambda name: (_stem(name) not in own, "gpu" not in name))

    def _note_cpu_job(self, options: Options) -> None:
        lessons, needed = self.lessons, _without(options, self._given(self.lessons.profile.cpu_jobs))
        if "account" in needed:
            lessons.learn("defaults.placement.account", self._chosen_account(options), "a job without one is refused")
        if "time" in needed:
            lessons.learn("defaults.resources.time", self._usual_time(options), "a job without one is refused")
        for option, (field, value, what) in _DEFAULTS.items():
            if option in needed:
                lessons.learn(f"defaults.{field}", value, f"a job that does not give {what} is refused")
        if FOLDER in needed:
            lessons.learn("work_folder", needed[FOLDER], "a job that is submitted from the home folder is refused")
        self._note_placement("cpu_jobs", needed)

    def _chosen_account(self, options: Options) -> str:
        accounts, usual = self.report.access.accounts, options["account"]
        if len(accounts) < 2:
            return usual
        return self.lessons.choose("Jobs here must name an account.", accounts, usual)

    def _usual_time(self, options: Options) -> Duration:
        profile, answer = self.lessons.profile, self.budget.answer(options)
        rules = [rule for rule in profile.partitions if answer and rule.name == answer.partition]
        rules += [rule for rule in profile.qos if _stem(rule.name) == _stem(options.get("qos", "")) or rule.default]
        return min([USUAL_TIME, *(rule.max_time for rule in (*rules, *profile.limits) if rule.max_time)])

    def _note_placement(self, jobs: str, needed: Options) -> None:
        lessons, because = self.lessons, "such a job is refused without it"
        if "constraint" in needed:
            lessons.learn(f"{jobs}.native.slurm.constraint", needed["constraint"], because)
        if "qos" in needed:
            lessons.learn(f"{jobs}.placement.qos", needed["qos"], because)
            self._rename_qos(needed["qos"])
        rules, name = lessons.found.partitions, needed.get("partition")
        if name and any(rule.name == name for rule in rules) and self.report.survey.nodes:
            lessons.revise("partitions", _preferring(name, rules, is_default_refused=jobs == "cpu_jobs"))
        elif name:
            lessons.learn(f"{jobs}.placement.partition", name, because)

    def _try_memory(self, options: Options) -> None:
        if "mem" in options or "mem" in self.lessons.profile.directives:
            return
        if "mem-per-cpu" not in options and not self.budget.refuses(options | {"mem": "512M"}):
            return
        if "mem-per-cpu" in options or self.budget.accepts(options | {"mem-per-cpu": "512M"}):
            self._rename_directive("mem", "mem-per-cpu", "memory is refused by the node, and taken by the CPU")
        elif self.budget.left:
            self._rename_directive("mem", "", "any request for memory is refused")

    def _rename_directive(self, name: str, theirs: str, because: str) -> None:
        self.lessons.learn("directives", self.lessons.found.directives | {name: theirs}, because)

    def _try_naming_partition(self, options: Options) -> None:
        rules, answer = self.lessons.found.partitions, self.budget.answer(options)
        if "partition" in options or not rules or not answer:
            return
        if not any(rule.default for rule in rules):
            self.lessons.learn("site_picks", ("partition",), "there is no default, yet a job that names none gets one")
        elif answer.partition and self.budget.refuses(options | {"partition": answer.partition}):
            self.lessons.learn("site_picks", ("partition",), "a job that names a partition is refused")

    def _gpu_job(self, cpu_options: Options) -> None:
        profile, nodes = self.lessons.profile, self.report.survey.nodes
        if not self.has_own_rules or (nodes and not profile.gpus and not any(node.gpus for node in nodes)):
            return
        self.lessons.say("Trying a job with a GPU")
        given = self._given(profile.gpu_jobs)
        shared = _without(cpu_options, ("partition", "constraint", "qos")) | given
        requests = self._gpu_requests()
        partitions = self._partitions(has_gpus=True) or _COMMON_GPU_PARTITIONS
        moves = [
            *_choosing("partition", partitions),
            *requests[1:],
            *_choosing("constraint", self._features(partitions) or ["gpu"]),
            *_choosing("qos", self._gpu_qos_names()),
            Move("partition", {"partition": ""}),
        ]
        start = requests[0].applied_to(shared | _only(cpu_options, ("qos",)))
        # Most sites want it named, so other rules are looked for with it.
        if "partition" in cpu_options or ("partition" not in profile.site_picks and self.budget.refuses(start)):
            start = {"partition": partitions[0]} | start
        if (found := search(start, moves, self.budget, self.budget.left - KEPT_AFTER_GPU)) is None:
            self.lessons.say("No job with a GPU was accepted, so the profile does not say how to ask for one")
            return
        optional = ["constraint", "qos", *(["partition"] if profile.gpu_request != "partition" else [])]
        self._note_gpu_job(least_needed(found, [name for name in optional if name not in given], self.budget), given)

    def _gpu_requests(self) -> list[Move]:
        profile = self.lessons.profile
        if profile.gpu_request == "partition":
            return [Move("gpus", {"partition": profile.gpus[0].request})]
        is_typed = profile.gpu_request == "gres"
        cards = [model.scheduler_name for model in profile.gpus if is_typed and not model.is_slice]
        ways = [{"gres": "gpu:1"}, *({"gres": f"gpu:{card}:1"} for card in cards[:1]), {"gpus": "1"}]
        ways += [{"gpus": f"{card}:1"} for card in cards[:1]]
        return [Move("gpus", {"gres": "", "gpus": ""} | way) for way in ways]

    def _note_gpu_job(self, options: Options, given: Options) -> None:
        lessons = self.lessons
        if options.get("gres", "gpu:1") != "gpu:1":
            lessons.learn("gpu_request", "typed_gres", "a GPU request that names no type is refused")
        elif options.get("gpus", "1") != "1":
            lessons.learn("gpu_request", "typed_gpus", "only --gpus with a type is accepted")
        elif "gpus" in options:
            lessons.learn("gpu_request", "gpus", "--gres is refused, and --gpus accepted")
            if self.report.survey.by_feature:  # --gpus would take the features' names for types
                lessons.revise("gpus", "")
        self._note_placement("gpu_jobs", _without(options, given))
        if "partition" not in options and "partition" not in lessons.profile.site_picks:
            self._note_routed_gpus(options)

    def _note_routed_gpus(self, options: Options) -> None:
        """The site sends a GPU job to a partition that is not its default."""
        rules, answer = self.lessons.found.partitions, self.budget.answer(options)
        if not answer or not any(rule.name == answer.partition and not rule.default for rule in rules):
            return
        picks_all = self.budget.refuses(options | {"partition": answer.partition})
        routed = [rule for rule in rules if rule.has_gpus and (picks_all or rule.name == answer.partition)]
        marked = [replace(rule, default=True, jobs="gpu") if rule in routed else rule for rule in rules]
        self.lessons.revise("partitions", tuple(marked))

    def _try_longer_qos(self, options: Options) -> None:
        """jobtui then names one for a job that is too long for the default."""
        rules = self.lessons.found.qos
        usual = next((rule.max_time for rule in rules if rule.default), None)
        if not usual or "qos" in options:
            return
        ordinary = [rule for rule in rules if rule.name in self.report.access.ordinary_qos and rule.jobs != "gpu"]
        longer = sorted((rule for rule in ordinary if _longest(rule) > usual), key=_longest)
        if longer:
            self.lessons.say("Trying the QoS for longer jobs")
        for rule in longer[:4]:
            spellings = dict.fromkeys((rule.name, _stem(rule.name)))
            if name := next((name for name in spellings if self.budget.accepts(options | {"qos": name})), None):
                opened = replace(rule, name=name, only_when_named=False)
                self.lessons.revise("qos", (*(each for each in self.lessons.found.qos if each != rule), opened))

    def _rename_qos(self, name: str) -> None:
        rules = self.lessons.found.qos
        if rules and name not in (rule.name for rule in rules):
            renamed = [replace(rule, name=name) if _stem(rule.name) == name else rule for rule in rules]
            self.lessons.revise("qos", tuple(renamed))


def _choosing(option: str, names: Iterable[str]) -> list[Move]:
    return [Move(option, {option: name}, name) for name in names]


def _stem(qos: str) -> str:
    """Some sites have users name `regular`, and turn it into the `regular_1` that they list."""
    return re.sub(r"[_-]\d+$", "", qos)


def _longest(rule: Rule) -> int:
    return rule.max_time or 2**31


def _preferring(name: str, rules: tuple[Rule, ...], is_default_refused: bool) -> tuple[Rule, ...]:
    """The first rule that fits a job wins."""
    own = [replace(rule, only_when_named=False, notice="") for rule in rules if rule.name == name]
    ordered = [*own, *(rule for rule in rules if rule.name != name)]
    return tuple(replace(rule, default=False) if is_default_refused else rule for rule in ordered)


def _only(options: Options, names: Iterable[str]) -> Options:
    return {name: options[name] for name in names if name in options}


def _without(options: Options, names: Iterable[str]) -> Options:
    return {name: value for name, value in options.items() if name not in names}
