"""The job script: directives, settings for the runtime, and the user's own text. It needs only a POSIX shell."""

from __future__ import annotations

import hashlib
import posixpath
import re
import shlex
from functools import cached_property

from msgspec import Struct

from jobtui.model import memory
from jobtui.model.plan import Plan, Step
from jobtui.model.prepared import Need
from jobtui.model.run import packed_group
from jobtui.model.run_folder import CODE
from jobtui.model.setup_parts import installs_packages
from jobtui.schedulers import following, rows, runtime, strict
from jobtui.schedulers.building import software_link
from jobtui.schedulers.launch import container_line, ranks_per_node
from jobtui.schedulers.placeholders import as_word, in_shell_text, variables_for
from jobtui.schedulers.runtime import secrets
from jobtui.schedulers.shell import function, or_exit, paragraphs, text_setting

DEFAULT_SHELL = "/bin/bash"
MOST_COPIED_ALONE = 4096  # MiB of large files, for a step of one task; runtime/given.sh has that of a sweep
_RUNTIME_VARIABLE = re.compile(r"JOBTUI_(?!INDEX\b|JOB\b)")
_FEED = re.compile(r"(?m)^(?!\s*(exec\b|#)).*>\(")  # after exec, it ends only with the shell
_Subject = dict[str, object]  # variables that share a line; one with a false value is left out


class Setting(Struct, frozen=True, kw_only=True):
    """Where a script runs: what differs between schedulers. Each string is shell text."""

    runtime: str  # the whole text of it
    position: str  # this task's row in the table, from 0
    group: str  # the array or cluster
    find_folder: str  # sets jobtui_folder, the folder with the script and the runtime
    directives: tuple[str, ...] = ()
    preamble: str = ""  # what a script without the runtime needs first
    settings: tuple[str, ...] = ()  # for the scheduler's part of the runtime
    needs_runtime: bool = False
    enters_workdir: bool = True
    retries_itself: bool = False  # the scheduler makes the further attempts
    stager: str = "jobtui_stage"  # puts the inputs in place
    brought_inputs: tuple[str, ...] = ()  # those that the scheduler brings
    in_container: bool = False  # the scheduler starts the script inside the image
    in_sandbox: bool = False  # files come and go by the scheduler's transfer
    sees_run_folder: bool = True  # or has one of its own, in a sandbox
    has_parcels: bool = False  # some step of the run is in a sandbox
    names_outputs: bool = False  # the scheduler's own settings say which files come back
    keeps_marks: bool = True  # of `after_each`; else the scheduler leaves them and looks for them
    launcher: str = ""
    relayed_signals: tuple[str, ...] = ()


class JobScript:
    def __init__(self, plan: Plan, step: Step, setting: Setting, name: str) -> None:
        self.plan, self.step, self.spec, self.setting, self.name = plan, step, step.spec, setting, name
        self.variables = variables_for(step.tasks.names)
        self.calls_container = bool(self.spec.container.image) and not setting.in_container
        self.shell = "/bin/sh" if setting.in_container else plan.profile.shell or DEFAULT_SHELL
        self.branches = rows.case_branches(step.tasks) if step.tasks.names else []
        self.has_folder = setting.in_sandbox or (bool(step.project) and setting.sees_run_folder)
        self.names_outputs = bool(self.spec.files.outputs) or setting.names_outputs
        self.texts = {
            "setup": self._setup(),
            "node_setup": self._strict_text(self.spec.mpi.node_setup),
            "command": self._strict_text(self._command()),
            "cleanup": self._shell_text(self.spec.cleanup),
        }
        self.has_pipes = any(map(strict.has_pipe, self.texts.values()))
        self.table = "" if rows.fit_inside(self.branches) else f"{plan.stem(step)}.tasks"

    def files(self) -> dict[str, str]:
        """The script first, then what it reads."""
        if self.is_plain:
            return {self.name: self._plain()}
        script = self._with_runtime([self.setting.find_folder, f'. "$jobtui_folder/{runtime.NODE_FILE}" || exit'])
        tables = rows.row_files(self.branches) if self.table else []
        tasks = {f"{self.table}.{number}": text for number, text in enumerate(tables)}
        return {self.name: script, runtime.NODE_FILE: self.setting.runtime} | tasks

    def bundles(self) -> list[str]:
        """Scripts that read no file, each for ROWS_PER_FILE tasks."""
        if self.is_plain:
            return [self._plain()]
        inside = f"{self.setting.find_folder}\n{runtime.BEGINS}{self.setting.runtime}"
        tables = rows.row_files(self.branches) if self.table else [""]
        return [self._with_runtime([f"{inside}{table}{runtime.ENDS}".rstrip()], reads_table=False) for table in tables]

    @property
    def is_plain(self) -> bool:
        """A script that stands alone and only runs a command is written out as a user would, without the runtime."""
        spec = self.spec
        texts = (self.plan.profile.job_setup, spec.setup, spec.command, *spec.env.values())
        features = (
            self.plan.folder,
            self.table,
            self.step.crew,
            any(self._row_settings.values()),
            self.calls_container,
            self.setting.needs_runtime,
            self.setting.relayed_signals,
            secrets.file_of(self.step),
            spec.cleanup,
            spec.software,
            spec.files.data,
            spec.files.outputs,
            spec.files.inputs and not self.setting.in_sandbox,
            spec.mpi.launcher,
            spec.mpi.node_setup,
            (spec.resources.nodes or 1) > 1,
            spec.retry.attempts,
            spec.memory_ladder(),
            spec.checkpoint.settled(),
            any(_RUNTIME_VARIABLE.search(text) for text in texts),
        )
        return not any(features)

    def _plain(self) -> str:
        identity = [f'export JOBTUI_JOB="{self.setting.group}"']
        if self.branches:
            identity.append(f"case $(({self.setting.position})) in\n{''.join(self.branches)}  *) exit 1 ;;\nesac")
        else:
            identity.append(f"export JOBTUI_INDEX={self.step.tasks.indices[0]}")
        setup = self.texts["setup"]
        return paragraphs(
            [f"#!{self.shell}", *self.setting.directives],
            [*self._plain_rules(), self.setting.preamble, *identity, *self._exports(), self._enter_workdir()],
            [setup and or_exit(f"eval {shlex.quote(setup)}")],
            [self.texts["command"].rstrip("\n")],
        )

    def _plain_rules(self) -> list[str]:
        if self.spec.stop_on_error is False:
            return []
        if not self.has_pipes:
            return [strict.RELAXING_ALONE if any(map(strict.relaxes, self.texts.values())) else "", "set -e"]
        return [
            f"{runtime.BEGINS}{runtime.shell_file('runtime/strict.sh')}{runtime.ENDS}".rstrip(),
            f'jobtui_fit_shell {shlex.quote(self.shell)} "$@"',
            "jobtui_restore_flags e+",
        ]

    def _with_runtime(self, opening: list[str], reads_table: bool = True) -> str:
        spec = self.spec
        staged = [source for source in spec.files.inputs if source not in self.setting.brought_inputs]
        inputs = [self._word(source, path=True, glob="://" not in source) for source in staged]
        stage = " ".join([self.setting.stager, *inputs, "|| exit"]) if inputs or self.setting.in_sandbox else ""
        metric_files = " ".join(self._word(path, path=True, glob=True) for path in self._metric_files)
        kept = [f"jobtui_keep {each.when} {self._word(each.path, path=True, glob=True)}" for each in spec.files.outputs]
        data = [shlex.join([need.link, need.own_name]) for need in (Need("data", each) for each in spec.files.data)]
        own_packages = self.step.own_packages if self.has_folder else ()
        contain = container_line(self.plan, self.step, self.setting.in_sandbox) if self.calls_container else ""
        launch = self.setting.launcher and f'{self.setting.launcher} "$@"'
        torchrun = f'torchrun {spec.mpi.options} "$@"' if spec.mpi.launcher == "torchrun" and spec.mpi.options else ""
        return paragraphs(
            [f"#!{self.shell}", *self.setting.directives],
            [*opening, *self._settings(reads_table), *self.setting.settings],
            [
                rows.row_function(self.branches) if self.branches and not self.table else "",
                function("jobtui_variables", self._exports()),
                function("jobtui_prepare", [self._enter_workdir(), stage]),
                function("jobtui_data", [f"jobtui_give_data {each} || exit" for each in data]),
                function("jobtui_own_packages", [f"jobtui_put_first {shlex.quote(each)}" for each in own_packages]),
                function("jobtui_launch", [launch]),
                function("jobtui_contain", [contain]),
                function("jobtui_torchrun", [torchrun]),
                function("jobtui_outputs", kept),
                function("jobtui_metric_files", [metric_files and f"jobtui_read {metric_files}"]),
            ],
            [text_setting(f"jobtui_{name}", text) for name, text in self.texts.items()],
            ['jobtui_main "$@"'],
        )

    def _settings(self, reads_table: bool) -> list[str]:
        """A line for each subject that the job uses."""
        plan, step, spec = self.plan, self.step, self.spec
        subjects: list[_Subject] = [
            {
                "jobtui_step": plan.spec.steps and step.name,
                "jobtui_is_sweep": int(bool(step.tasks.names)),
                "jobtui_table": reads_table and self.table,
                "jobtui_flags": spec.stop_on_error is False and "-",
                "jobtui_has_pipes": int(self.has_pipes),
                "jobtui_has_feeds": int(bool(_FEED.search(spec.command))),
                "jobtui_shell": self.shell != DEFAULT_SHELL and self.shell,
            },
            self._folder_settings(),
            self._software_settings(),
            self._result_settings(),
            self._row_settings,
            self._reentry_settings(),
            self._rank_settings(),
            self._retry_settings(),
            {"jobtui_is_sampled": int(bool(plan.folder)), "jobtui_gpus": plan.folder and spec.resources.gpus.wanted},
            *self._time_settings(),
        ]
        return [
            " ".join(f"{name}={shlex.quote(str(value))}" for name, value in subject.items() if value)
            for subject in subjects
        ]

    def _folder_settings(self) -> _Subject:
        step = self.step
        if not self.has_folder:
            return {}
        earlier = self.plan.steps_before(step)
        return {
            "jobtui_has_folder": 1,
            "jobtui_code": step.project and f"{CODE}/{posixpath.basename(step.project)}",
            "jobtui_earlier": " ".join(f"{name}:{','.join(after)}" for name, after in earlier.items()),
            "jobtui_own_row": " ".join(self.plan.steps_of_own_row(step)),
            "jobtui_most_copied": not step.tasks.names and MOST_COPIED_ALONE,
        }

    def _software_settings(self) -> _Subject:
        step, setup = self.step, self.spec.setup
        takes_turns = self.plan.folder and self.setting.sees_run_folder and installs_packages(setup)
        return {
            "jobtui_software": self.spec.software and software_link(step, self.setting.in_sandbox),
            "jobtui_is_in_place": int(bool(step.software and not step.software.top)),
            "jobtui_setup_lock": takes_turns and hashlib.sha256(setup.encode()).hexdigest()[:12],
        }

    def _result_settings(self) -> _Subject:
        plan = self.plan
        is_waited_for = plan.is_waited_for(self.step) or any(self.step.name in each for each in plan.graph.values())
        return {
            "jobtui_names_outputs": int(self.names_outputs),
            "jobtui_has_metric_files": int(bool(self._metric_files)),
            "jobtui_is_waited_for": int(bool(plan.folder) and is_waited_for),
            "jobtui_repeats": int(bool(plan.spec.schedule.every)),
            "jobtui_has_parcels": int(self.setting.has_parcels),
        }

    @cached_property
    def _row_settings(self) -> _Subject:
        if not self.setting.keeps_marks:
            return {}
        is_followed = bool(following.followers_of(self.plan, self.step))
        links = following.links(self.plan, self.step) if self.spec.after_each else []
        required = next((link.required for link in links if link.required), "")
        return {
            "jobtui_is_followed": int(is_followed),
            "jobtui_may_fail": int(is_followed and self.spec.on_failure == "continue"),
            "jobtui_required": required,
            "jobtui_exempt": required and " ".join(str(link.number) for link in links if not link.required),
        }

    @property
    def _metric_files(self) -> tuple[str, ...]:
        return self.spec.metrics.files if self.plan.folder and self.setting.sees_run_folder else ()

    def _reentry_settings(self) -> _Subject:
        """For a script that is entered again: in a container, or as a rank, or to set up a node."""
        if not (self.calls_container or self.spec.mpi.launcher or self.spec.mpi.node_setup):
            return {}
        return {
            "jobtui_script": self.name,
            "jobtui_is_contained": int(self.calls_container),
            "jobtui_container_module": self.calls_container and self.plan.profile.compute.container_module,
        }

    def _rank_settings(self) -> _Subject:
        nodes, launcher = self.spec.resources.nodes or 1, self.spec.mpi.launcher
        return {
            "JOBTUI_NODES": nodes > 1 and nodes,
            "jobtui_launcher": launcher,
            "jobtui_ranks_per_node": launcher and ranks_per_node(self.spec),
        }

    def _retry_settings(self) -> _Subject:
        retry = self.spec.retry
        return {
            "jobtui_retries_later" if self.setting.retries_itself else "jobtui_retries": retry.attempts,
            "jobtui_memory_pattern": self.spec.memory_ladder() and (retry.memory_pattern or memory.HOST_PATTERN),
            "jobtui_memory_lines": retry.memory_pattern and memory.LAST_LINES_FOR_OWN_PATTERN,
            "jobtui_relayed": " ".join(self.setting.relayed_signals),
        }

    def _time_settings(self) -> list[_Subject]:
        step = self.step
        job_time: _Subject = {"jobtui_job_time": int(step.job_time or 0)}
        if step.crew:
            group = packed_group(self.plan.id, step.name)
            workers: _Subject = {"jobtui_workers": step.jobs, "jobtui_tasks": step.count, "jobtui_group": group}
            return [workers, {"jobtui_task_time": int(self.spec.resources.time or 0)} | job_time]
        if checkpoint := self.spec.checkpoint.settled():
            signal: _Subject = {
                "jobtui_checkpoint_signal": checkpoint.signal,
                "jobtui_checkpoint_before": int(checkpoint.before),
            }
            return [
                signal,
                {"jobtui_checkpoint_code": checkpoint.exit_code, "jobtui_parts": checkpoint.parts} | job_time,
            ]
        return [job_time] if self.setting.in_sandbox else []

    def _command(self) -> str:
        """Users of torchrun are used to naming just the Python file."""
        is_bare_file = self.spec.mpi.launcher == "torchrun" and re.match(r"\s*(\S+\.py(\s|$)|-m )", self.spec.command)
        return f"python3 {self.spec.command.lstrip()}" if is_bare_file else self.spec.command

    def _setup(self) -> str:
        parts = [self._with_rules(self.plan.profile.job_setup), self._strict_text(self.spec.setup)]
        return "\n".join(part.strip("\n") for part in parts if part)

    def _exports(self) -> list[str]:
        exports = [f"export {name}={self._word(value)}" for name, value in secrets.open_env(self.step).items()]
        return [*exports, secrets.loading(self.step)]

    def _enter_workdir(self) -> str:
        inside = self.step.inside_upload
        if self.has_folder and inside not in (None, "."):
            return f"jobtui_enter_folder {self._word(inside or '')} || exit"
        if self.has_folder and (inside or (self.setting.in_sandbox and not self.is_plain)):
            return "jobtui_enter_folder || exit"
        is_wanted = self.spec.workdir and self.setting.enters_workdir
        return f"cd -- {self._word(self.spec.workdir, path=True)} || exit" if is_wanted else ""

    def _with_rules(self, text: str) -> str:
        text = text.replace("\r\n", "\n")
        return text if self.spec.stop_on_error is False else strict.with_strict_rules(text)

    def _strict_text(self, text: str) -> str:
        return self._shell_text(self._with_rules(text))

    def _shell_text(self, text: str) -> str:
        return in_shell_text(text.replace("\r\n", "\n"), self.variables)

    def _word(self, text: str, *, path: bool = False, glob: bool = False) -> str:
        return as_word(text, self.variables, path=path, glob=glob)
