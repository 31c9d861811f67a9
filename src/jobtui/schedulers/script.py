"""The shell script that runs one task, on every scheduler. It needs a POSIX shell and nothing of jobtui."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Callable

from msgspec import Struct

from jobtui.model import memory
from jobtui.model.run import OUTPUTS, Plan, Step
from jobtui.model.sweep import Tasks
from jobtui.schedulers.placeholders import as_word, in_shell_text, variables_for

INLINE_TABLE_BYTES = 64 * 1024


class Host(Struct, frozen=True):
    """What differs between schedulers. Each string is shell text."""

    position: str  # this task's row in the table, from 0
    group: str  # the array or cluster
    header: tuple[str, ...] = ()
    folder: str = ""  # where the run's files are, if the plan does not say
    enters_workdir: bool = True
    loops_attempts: bool = True
    in_container: bool = False  # the scheduler starts the script inside the image
    in_sandbox: bool = False  # files come and go by the scheduler's transfer
    stages_unless: str = ""  # a test for "the inputs are here already"
    on_start: str = ""
    on_end: str = ""  # sees jobtui_status, and jobtui_stopped after SIGTERM
    before_command: str = ""  # may call node_setup_text
    launcher: str = ""
    forwarded_signals: tuple[str, ...] = ()


def task_table(tasks: Tasks) -> str:
    """One line of assignments a task, escaped for `printf %b` so that any value fits on its line."""
    assignments: list[Callable[[str], str]] = [_Assignments(name).__getitem__ for name in tasks.names]
    return "".join(
        f"JOBTUI_INDEX={index}{''.join([assign(value) for assign, value in zip(assignments, row, strict=True)])}\n"
        for index, row in zip(tasks.indices, tasks.rows, strict=True)
    )


class _Assignments(dict[str, str]):
    def __init__(self, name: str) -> None:
        self.name = name

    def __missing__(self, value: str) -> str:
        escaped = shlex.quote(value).replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        self[value] = f" PARAM_{self.name}={escaped}"
        return self[value]


def _text_function(name: str, text: str) -> str:
    """Kept as text and run by eval, nothing in it can reach into the script around it. `env` may spoil PATH."""
    text, end = text.replace("\r\n", "\n").removesuffix("\n"), "END"
    while end in text.split("\n"):
        end += "_"
    return f"{name}_text() {{ command -p cat <<'{end}'\n{text}\n{end}\n}}"


def _function(name: str, *lines: str) -> str:
    return f"{name}() {{\n" + textwrap.indent("\n".join(filter(None, lines)), "  ") + "\n}"


def or_exit(command: str, meanwhile: str = "") -> str:
    """Like `command || exit`, which would switch off a `set -e` inside it."""
    return f'{command}; jobtui_status=$?{meanwhile}; [ "$jobtui_status" = 0 ] || exit "$jobtui_status"'


def render_script(plan: Plan, step: Step, host: Host, name: str) -> dict[str, str]:
    """The script under `name`, and the table of tasks where it is too long to go inside."""
    return _Script(plan, step, host).files(name)


class _Script:
    def __init__(self, plan: Plan, step: Step, host: Host) -> None:
        self.plan, self.step, self.spec, self.host = plan, step, step.spec, host
        self.variables = variables_for(step.tasks.names)
        self.attempts = (self.spec.retry.attempts or 0) if host.loops_attempts else 0
        self.calls_apptainer = bool(self.spec.container.image) and not host.in_container
        # What other tasks kept must not travel back from a sandbox, where it could replace something newer.
        self.is_given_outputs = host.in_sandbox and bool(self.spec.files.outputs) and plan.reads_outputs(step)

    def shell(self, text: str) -> str:
        return in_shell_text(text, self.variables)

    def word(self, text: str, **how: bool) -> str:
        return as_word(text, self.variables, **how)

    def files(self, name: str) -> dict[str, str]:
        spec, host = self.spec, self.host
        table = task_table(self.step.tasks)
        fits_inside = len(table) <= INLINE_TABLE_BYTES or host.in_container
        beside = {} if fits_inside else {f"{self.plan.stem(self.step)}.tasks": table}
        setup = "\n".join(filter(None, [self.plan.profile.job_setup.strip("\n"), self.shell(spec.setup)]))
        command = self.shell(spec.command)
        texts = {
            "setup": setup,
            "node_setup": self.shell(spec.mpi.node_setup),
            # Apptainer may be told to drop the environment.
            "command": "\n".join([*(self.exports() if self.calls_apptainer else []), command]),
            "cleanup": self.shell(spec.cleanup),
            "tasks": table if self.step.tasks.names and not beside else "",
        }
        is_plain = not (
            any((host.on_end, spec.cleanup, spec.files.outputs, spec.memory_ladder(), self.attempts))
            or any((self.calls_apptainer, host.launcher, host.before_command))
        )
        if is_plain:
            del texts["command"]
        interpreter = "/bin/sh" if host.in_container else self.plan.profile.shell or "/bin/bash"
        blocks = [
            [f"#!{interpreter}", *host.header],
            [_text_function(kind, text) for kind, text in texts.items() if text],
            [*self.identity(next(iter(beside), "")), *self.exports()],
            [] if is_plain else self.guards(),
            self.preparation(bool(setup), is_plain),
            [command.replace("\r\n", "\n").rstrip("\n")] if is_plain else self.launch(),
        ]
        script = "\n\n".join("\n".join(filter(None, block)) for block in blocks if any(block)) + "\n"
        return {name: script} | beside

    def identity(self, table_file: str) -> list[str]:
        host, files = self.host, self.spec.files
        folder = "$PWD" if host.in_sandbox else shlex.quote(self.plan.folder) if self.plan.folder else host.folder
        lines = [f'export JOBTUI_JOB="{host.group}"']
        if self.plan.folder or table_file or files.outputs or self.plan.spec.steps or host.on_start:
            lines += [f"JOBTUI_RUN={folder}", f'export JOBTUI_RUN JOBTUI_OUTPUTS="$JOBTUI_RUN/{OUTPUTS}"']
        if self.plan.project:
            lines.append(
                f"export JOBTUI_PROJECT={'$JOBTUI_RUN' if host.in_sandbox else shlex.quote(self.plan.project)}"
            )
        if not self.step.tasks.names:
            return [*lines, f"export JOBTUI_INDEX={self.step.tasks.indices[0]}"]
        source = f'cat "$JOBTUI_RUN/{table_file}"' if table_file else "tasks_text"
        return [
            *lines,
            f'jobtui_task=$({source} | sed -n "$(({host.position} + 1))p")',
            'jobtui_task="export $(printf %b "${jobtui_task:?no such task}")" && eval "$jobtui_task" || exit',
        ]

    def exports(self) -> list[str]:
        return [f"export {name}={self.word(value)}" for name, value in self.spec.env.items()]

    def guards(self) -> list[str]:
        """What must happen however the task ends."""
        finish = _function(
            "jobtui_finish",
            "jobtui_status=$?",
            "set +eu; trap - EXIT; trap '' TERM; PATH=$PATH:/usr/bin:/bin",
            '[ -z "$jobtui_stopped" ] || { pkill -P "$!"; kill "$!"; wait "$!"; } 2>/dev/null',
            'xargs -0 rm -f <"$JOBTUI_RUN/.jobtui-given"' if self.is_given_outputs else "",
            *self.keep_outputs(),
            '(eval "$(cleanup_text)")' if self.spec.cleanup else "",
            _OWN_TRAP if self.spec.setup or self.plan.profile.job_setup else "",
            self.host.on_end,
            'exit "$jobtui_status"',
        )
        return [self.host.on_start, finish, "trap jobtui_finish EXIT", "trap 'jobtui_stopped=1; exit 143' TERM"]

    def keep_outputs(self) -> list[str]:
        if not self.spec.files.outputs:
            return []
        step = f"/{self.step.name}" if self.plan.spec.steps else ""
        task = "/$JOBTUI_INDEX" if self.step.tasks.names else ""
        target = f"$JOBTUI_OUTPUTS{step}{task}/$inside"
        keep = _function(
            "jobtui_keep",
            "for path; do",
            '  [ -e "$path" ] || { [ "$jobtui_status" != 0 ] || echo "jobtui: no output $path" >&2; continue; }',
            '  case /$path in //* | */../*) inside=. ;; *) inside=$(dirname -- "$path") ;; esac',
            f'  mkdir -p "{target}" && cp -RLpf -- "$path" "{target}/"',
            "done",
        )
        tests = {"success": '[ "$jobtui_status" = 0 ] && ', "failure": '[ "$jobtui_status" != 0 ] && ', "always": ""}
        words = [(output.when, self.word(output.path, path=True, glob=True)) for output in self.spec.files.outputs]
        calls = [f'{tests[when]}(cd "${{jobtui_workdir:?}}" && jobtui_keep {word})' for when, word in words]
        return [keep, *calls]

    def preparation(self, has_setup: bool, is_plain: bool) -> list[str]:
        spec, host = self.spec, self.host
        lines = [f"cd -- {self.word(spec.workdir, path=True)} || exit"] if spec.workdir and host.enters_workdir else []
        if spec.files.outputs:
            given = '; find "$JOBTUI_OUTPUTS" -type f -print0 >"$JOBTUI_RUN/.jobtui-given"' * self.is_given_outputs
            lines.append(f'jobtui_workdir=$PWD; mkdir -p "$JOBTUI_OUTPUTS"{given}')
        if spec.files.inputs and not host.in_sandbox:
            lines += [_STAGE_INPUTS, self.stage_inputs()]
        # Setup may set a trap of its own, which then runs after ours.
        retrap = "" if is_plain else " jobtui_traps=$(trap); trap jobtui_finish EXIT"
        return [*lines, or_exit('eval "$(setup_text)"', retrap) if has_setup else ""]

    def stage_inputs(self) -> str:
        sources = [self.word(source, path=True, glob="://" not in source) for source in self.spec.files.inputs]
        return " || ".join(filter(None, [self.host.stages_unless, f"jobtui_stage {' '.join(sources)}", "exit"]))

    def launch(self) -> list[str]:
        host, container = self.host, self.spec.container
        prefix = [host.launcher]
        if self.calls_apptainer:
            prefix += ["apptainer exec", "--nv" if self.spec.resources.gpus.wanted else "", container.options]
            prefix += [f"--bind {self.word(mount, path=True)}" for mount in container.mounts]
            prefix += ['--bind "$JOBTUI_OUTPUTS"'] if self.plan.reads_outputs(self.step) else []
            prefix += [self.word(container.address, path=True)]
        run = '(eval "$(command_text)")'
        if any(prefix):
            shell = "/bin/sh" if container.image else (self.plan.profile.shell or "/bin/bash")
            task = "$jobtui_task" if self.step.tasks.names else "export JOBTUI_INDEX=$JOBTUI_INDEX"
            if self.calls_apptainer and self.plan.folder:
                run_variables = "JOBTUI_JOB", "JOBTUI_OUTPUTS", *["JOBTUI_PROJECT"] * bool(self.plan.project)
                prefix += ["env", *(f'{name}="${name}"' for name in run_variables)]
            run = " ".join([*filter(None, prefix), f'{shell} -c "{task}; $(command_text)"'])
        # In the background, so that a signal is handled at once and not after the command.
        lines = [f"{run} <&0 &"]
        lines += [f"trap 'kill -{signal} $!' {signal}" for signal in host.forwarded_signals]
        if host.forwarded_signals:
            lines.append('until wait "$!" || ! kill -0 "$!" 2>/dev/null; do :; done')
        lines.append('wait "$!" && exit; jobtui_status=$?')
        if self.spec.memory_ladder():
            pattern = self.spec.retry.memory_pattern or memory.HOST_PATTERN
            lines += [
                f'[ "$jobtui_status" = {memory.KILLED} ] && exit {memory.KILLED}',
                'for log in /proc/$$/fd/1 /proc/$$/fd/2; do [ -f "$log" ] && command -p tail -n 1000 "$log"; done |',
                f"  command -p grep -aEi -e {shlex.quote(pattern)} |",
                f"  command -p grep -aEiv {shlex.quote(memory.GPU_PATTERN)} >/dev/null &&",
                f"  exit {memory.KILLED}",
            ]
        if self.attempts:
            lines = [
                "jobtui_attempt=1",
                "while :; do",
                *(f"  {line}" for line in lines),
                f'  [ "$jobtui_attempt" -le {self.attempts} ] || break',
                '  echo "jobtui: attempt $jobtui_attempt ended with exit code $jobtui_status; trying again" >&2',
                "  jobtui_attempt=$((jobtui_attempt + 1))",
                "done",
            ]
        return [host.before_command, *lines, 'exit "$jobtui_status"']


_OWN_TRAP = 'case $jobtui_traps in *jobtui_finish*) ;; *) (eval "$jobtui_traps"; exit "$jobtui_status") ;; esac'
_STAGE_INPUTS = """\
jobtui_stage() {
  for source; do
    case $source in
      *://*) name=$(basename -- "${source%%[?#]*}")
        [ -e "$name" ] || { curl -fsSL -o "$name.part$$" -- "$source" && mv -- "$name.part$$" "$name"; } ;;
      *) name=$(basename -- "$source")
        [ -e "$source" ] && { [ -e "$name" ] || ln -s -- "$source" . 2>/dev/null; [ "$name" -ef "$source" ]; } ;;
    esac || { echo "jobtui: cannot put $source here as $name: it is missing, or that name is taken" >&2; return 1; }
  done
}"""


def mpirun(step: Step, on_one_node: bool = False) -> str:
    """The launcher and its layout options. Each of these finds a Slurm allocation's hosts by itself."""
    resources, mpi = step.spec.resources, step.spec.mpi
    ranks = (resources.nodes or 1) * (resources.tasks_per_node or 1)
    per_node = ranks if on_one_node else resources.tasks_per_node or 1
    layout = {"openmpi": f"--map-by ppr:{per_node}:node", "intelmpi": f"-perhost {per_node}"}
    return f"mpirun -np {ranks} {layout.get(mpi.launcher or '', f'-ppn {per_node}')} {mpi.options}".strip()
