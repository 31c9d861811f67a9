"""Generated specs whose tasks write to colliding paths, and a plain model of what they must give on any cluster."""

import json
import os
import random
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import yaml

MORE_SEEDS = int(os.environ.get("JOBTUI_TESTS_SEEDS", "0"))
# Each start notes what it finds, makes its changes, and ends with the next of the exit codes that it is given.
PROGRAM = """\
step=$1 n=$2 codes=$3
shift 3
seen=$(find . -type f ! -name task.sh ! -name 'seen.*' ! -name m.json | LC_ALL=C sort | while read -r file; do
  echo "${file#./}=$(tr '\\n' ' ' <"$file")"
done)
echo "$seen" >"seen.$step"
echo x >>"starts.$step"
while [ $# != 0 ]; do
  mkdir -p "$(dirname "$2")"
  case $1 in
    write) echo "$step$n" >"$2" ;;
    agree) echo "$step" >"$2" ;;
    append) echo "$step$n" >>"$2" ;;
    remove) rm -f "$2" ;;
  esac
  shift 2
done
echo "{\\"loss\\": ${#seen}.$n}" >m.json
exit "$(echo "$codes" | cut -d, -f"$(($(wc -l <"starts.$step")))")"
"""
UPLOAD = {"conf.txt": "uploaded\n", "data/in.txt": "data\n", "m.json": '{"loss": 0.5, "stale": 1}\n'}
PATHS = ["conf.txt", "data/in.txt", "data/new.txt", "model.pt", "out/deep/it's here", "parts/{n}"]
NAMED = ["model.pt", "out", "conf.txt"]
SAVED = 85


@dataclass
class Step:
    name: str
    after: list
    size: int  # 0 without a sweep
    changes: list  # (action, path)
    codes: dict  # by task, the exit code of each start
    fields: dict = field(default_factory=dict)

    @property
    def tasks(self):
        return range(self.size or 1)


def generate(seed):
    draw = random.Random(seed)
    steps = []
    for name in "abcd"[: draw.choice([1, 2, 3, 3, 4])]:
        after = [step.name for step in steps if draw.random() < 0.7]
        changes = [
            (draw.choice(["write", "write", "agree", "append", "append", "remove"]), path)
            for path in draw.sample(PATHS, draw.randint(2, 4))
        ]
        step = Step(name, after, draw.choice([0, 2, 3]), changes, {})
        kind = draw.choice(["plain", "retry", "checkpoint", "workers", "workers and retry"])
        step.size = step.size or (3 if "workers" in kind else 0)
        if "workers" in kind:
            step.fields["workers"] = draw.choice([1, 2])
        if "retry" in kind:
            step.fields["retry"] = {"attempts": 1}
        if kind == "checkpoint":
            step.fields |= {"checkpoint": "true", "resources": {"time": "10m"}}
        if draw.random() < 0.3:
            step.fields["files"] = {"outputs": NAMED}
        again = [1] if "retry" in kind else [SAVED] if kind == "checkpoint" else []
        for task in step.tasks:
            fails_for_good = [*again, 1] if draw.random() < 0.15 else []
            step.codes[task] = [*fails_for_good, *(again if draw.random() < 0.6 else []), 0]
        steps.append(step)
    return steps


def write_spec(steps, folder):
    for path, text in (UPLOAD | {"task.sh": PROGRAM}).items():
        (folder / "code" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "code" / path).write_text(text)
    plain = []
    for step in steps:
        codes = {task: ",".join(map(str, each)) for task, each in step.codes.items()}
        words = [word for change in step.changes for word in change]
        command = f"sh task.sh {step.name} {{n}} {{codes}} {shlex.join(words)}"
        if step.size:
            own = {"command": command, "sweep": {"n,codes": [[task, codes[task]] for task in step.tasks]}}
        else:
            own = {"command": command.replace("{n}", "0").replace("{codes}", codes[0])}
        plain.append({"name": step.name, "after": step.after} | own | step.fields)
    spec = {"steps": plain} if len(steps) > 1 else {key: plain[0][key] for key in plain[0] if key != "after"}
    spec["files"] = spec.get("files", {}) | {"upload": "code"}
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec | {"metrics": {"files": ["m.json"]}}))
    return folder / "spec.yaml"


class Model:
    """A task's folder is a dict. What it has written is another, in which None stands for a removal."""

    def __init__(self, steps):
        self.steps = {step.name: step for step in steps}
        self.written, self.states, self.losses = {}, {}, {}

    def before(self, name):
        return {each for parent in self.steps[name].after for each in (parent, *self.before(parent))}

    def given(self, name):
        writers = [(step, own) for (step, _), own in self.written.items() if step in self.before(name)]
        files = dict(UPLOAD)
        for path in {path for _, own in writers for path in own}:
            steps = {step for step, own in writers if path in own}
            latest = {step for step in steps if not any(step in self.before(other) for other in steps)}
            versions = {own[path] for step, own in writers if step in latest and path in own}
            files[path] = versions.pop() if len(versions) == 1 else None
        return files

    def start(self, step, task):
        given, own = self.given(step.name), self.written.setdefault((step.name, task), {})
        files = {path: text for path, text in (given | own).items() if text is not None}
        shown = sorted(path for path in files if not path.startswith("seen.") and path != "m.json")
        seen = "\n".join(f"{path}={files[path].replace(chr(10), ' ')}" for path in shown)
        own[f"seen.{step.name}"] = f"{seen}\n"
        own[f"starts.{step.name}"] = files.get(f"starts.{step.name}", "") + "x\n"
        for action, pattern in step.changes:
            path, tag = pattern.replace("{n}", str(task)), f"{step.name}{task}\n"
            if action != "remove":
                own[path] = {"write": tag, "agree": f"{step.name}\n", "append": files.get(path, "") + tag}[action]
            elif given.get(path) is not None:
                own[path] = None
        own["m.json"] = f'{{"loss": {len(seen)}.{task}}}\n'
        self.losses[step.name, task] = {"loss": float(f"{len(seen)}.{task}")}
        return step.codes[task][own[f"starts.{step.name}"].count("x") - 1]

    def run(self):
        """The tasks that have not completed. Returns the states and metrics of all."""
        for step in self.steps.values():
            is_blocked = any(state != "completed" for (name, _), state in self.states.items() if name in step.after)
            for task in (task for task in step.tasks if self.states.get((step.name, task)) != "completed"):
                state, retries = "cancelled", step.fields.get("retry", {}).get("attempts", 0)
                while not is_blocked:
                    code = self.start(step, task)
                    state = "failed" if code else "completed"
                    if code != SAVED and (not code or (retries := retries - 1) < 0):
                        break
                self.states[step.name, task] = state
        return {key: (state, {} if state == "cancelled" else self.losses[key]) for key, state in self.states.items()}

    def outputs(self):
        files = {}
        for (name, task), own in self.written.items():
            step = self.steps[name]
            if "files" in step.fields:
                is_completed = self.states[name, task] == "completed"
                named = {path: text for path, text in own.items() if text and path.partition("/")[0] in NAMED}
                is_last = not any(name in other.after for other in self.steps.values())
                own = {} if not is_completed else own if is_last and not named else named
            folder = (f"{name}/" if len(self.steps) > 1 else "") + (f"{task}/" if step.size else "")
            files |= {folder + path: text for path, text in own.items() if text is not None}
        return files


def check_seeds(user, folder, seeds):
    """`user` runs jobtui's commands. The runs go on side by side, and each is rerun until it has completed."""
    cases = {}
    for seed in [*seeds, *range(1000 * seeds[0], 1000 * seeds[0] + MORE_SEEDS)]:
        steps = generate(seed)
        spec = write_spec(steps, folder / f"seed-{seed}")
        cases[seed] = Model(steps), user.json("submit", spec)["id"]
    first, is_mended = {}, set()
    while cases:
        user.submitted += [id for _, id in cases.values()]
        for seed, (model, id) in list(cases.items()):
            user.run("wait", id, status=None)
            wanted = model.run(), model.outputs()
            assert observed(user, folder, id, model) == wanted, f"seed {seed}, run {id}"
            if set(model.states.values()) != {"completed"}:
                user.run("rerun", id, "--unfinished")
                is_mended.add(seed)
            elif first.setdefault(seed, (id, model, wanted))[0] == id and seed not in is_mended:  # a copy starts clean
                cases[seed] = Model(model.steps.values()), user.json("rerun", id)["id"]
            else:
                del cases[seed]
    for seed, (id, model, wanted) in first.items():
        assert observed(user, folder, id, model, "again") == wanted, f"seed {seed}: {id} has changed"


def observed(user, folder, id, model, suffix=""):
    rows = json.loads(user.run("results", id, "--json").stdout)
    results = {(row.get("step", next(iter(model.steps))), row["index"]): (row["state"], row["metrics"]) for row in rows}
    user.run("fetch", id, "--out", folder / f"{id}{suffix}")
    outputs = Path(folder, f"{id}{suffix}", "outputs")
    return results, {str(path.relative_to(outputs)): path.read_text() for path in outputs.rglob("*") if path.is_file()}
