"""Do the real schedulers see the same job in a file and in its import, rendered again?

    python -m tests.cluster.compare_imports FOLDER [-v]

Submit files go through `condor_submit -dry-run`; sbatch scripts through `sbatch --hold` and `scontrol show job`.
It needs the test cluster, works on a copy of the folder, and cancels only the jobs that it submitted.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import classad2

from jobtui.formats import yamlfile
from jobtui.formats.importing import format_of, import_file
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster as Site
from jobtui.services.plan import axes, compose, convert
from tests.cluster.access import Cluster

USER = "bob"
RUNS_A_COMMAND = re.compile(r"(?im)^\s*(include\s+(ifexist\s+)?command|(include|queue)\b.*\|\s*$)")


class Outcome(NamedTuple):
    file: str
    format: str
    verdict: str  # same, different, refused (the original, by the real tool) or not run
    detail: str = ""


class Refused(Exception):
    pass


def on_login_node(cluster, folder, command):
    argv = cluster.argv(f"cd {shlex.quote(str(folder))} && {command}", USER)
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL, cwd="/")
    if done.returncode:
        lines = [line for line in (done.stderr + done.stdout).splitlines() if "error" in line.lower()]
        raise Refused(" ".join(lines[:2]).strip()[:200] or done.stderr.partition("\n")[0])
    return done.stdout


def render_beside(path, target):
    """Import the file, save the spec, read it back and render it into the same folder, under names of its own."""
    spec = yamlfile.parse(yamlfile.dump(import_file(path).spec)).read(Spec)
    site = Site.named(target)
    site.base_folder = lambda: str(path.parent)
    files = convert.export(compose.Source(spec), target, site, axes.from_cluster(site, lambda _: False)).files
    for name, text in files.items():
        text = re.sub(r"(?m)^executable = ", "executable = rendered-", text) if name.endswith(".sub") else text
        path.with_name(f"rendered-{name}").write_text(text)
    return f"rendered-{next(iter(files))}"


# What jobtui sets for its own script, and what names the moment or the file. Every other attribute must agree.
CONDOR_OWN = """Cmd Args Arguments Env Environment TransferExecutable ExecutableSize ImageSize DiskUsage QDate
EnteredCurrentStatus JobSubmitFile SubmitFile TransferInputSizeMB Iwd Requirements RequireGPUs TransferInput
GPUsMinCapability GPUsMinMemory GPUsMaxCapability GPUsMinRuntime EnvDelim ClusterId ProcId"""
# jobtui fills these in where the file leaves them out.
CONDOR_DEFAULTED = "JobBatchName Out Err UserLog TransferOut TransferErr StreamOut StreamErr ParallelShutdownPolicy"
CONDOR_IMAGE = "WantDocker WantContainer WantDockerImage WantSIF WantSandboxImage DockerImage ContainerImage"
CONDOR_IMAGE += " ContainerImageSource"
GPU_FACTS = {
    "Capability": [3.0, 3.5, 6.1, 7.0, 7.5, 8.0, 8.6],
    # None is just short of a size, which jobtui admits on purpose: an 8G card reports less than 8192.
    "GlobalMemoryMb": [100, 2048, 3600, 4096, 7000, 8192, 48000],
    "DriverVersion": [10.1, 10.2, 11.1, 11.3, 12.0, 12.1],
}


# What a file needs of its own site or time, by condor_submit's complaint, and what both sides then get instead.
STAND_INS = {
    "proxy file": ["use_x509userproxy=false", "x509userproxy="],
    "No such directory": ["initialdir=."],
    "not a supported universe": ["universe=vanilla"],
    "No 'executable'": ["executable=/bin/true"],
}


def condor_jobs(cluster, folder, name, appended=()):
    # A job factory prints no ads, so on both sides its limits are turned into attributes.
    text = (folder / name).read_text()
    if (plain := re.sub(r"(?im)^\s*(max_idle|max_materialize)(?=\s*=)", r"+was_\1", text)) != text:
        name = f"plain-{name}"
        (folder / name).write_text(plain)
    unchecked = ["skip_filechecks=true", "-append", "transfer_executable=false"]  # the programs are not here
    unchecked += [word for setting in appended for word in ("-append", setting)]
    output = on_login_node(cluster, folder, shlex.join(["condor_submit", "-dry-run:full", "-", *unchecked, name]))
    jobs, cluster_ad = [], {}
    for block in output.split("\n\n"):
        ad = {key.lower(): value for key, value in re.findall(r"(?m)^(\w+) ?= ?(.*)$", block)}
        if "procid" in ad:
            cluster_ad = ad if ad["procid"] == "0" else cluster_ad
            jobs.append(cluster_ad | ad)
    counted = sum(map(int, re.findall(r"(\d+) job\(s\) dry-run", output)))
    if not counted:
        raise Refused("it queues no job")
    assert len(jobs) == counted, f"{name}: read {len(jobs)} of condor_submit's {counted} jobs"
    return jobs


def gpus_accepted(job, models):
    """Of many made-up GPUs, those that the job takes, however it spells its wishes."""
    expression = f"({job['requirements']}) && ({job.get('requiregpus', 'true')})"
    terms = [term for term in conjuncts(expression) if GPU_WORDS.search(term)]
    limits = "".join(f"{key}={job[key]};" for key in job if key.startswith(("gpusmin", "gpusmax")))
    accepted = []
    for name, *values in itertools.product(models, *GPU_FACTS.values()):
        facts = dict(zip(GPU_FACTS, values, strict=True)) | {"DeviceName": name, "ECCEnabled": values[0] > 7}
        facts["MaxSupportedVersion"] = int(facts["DriverVersion"]) * 1000 + round(facts["DriverVersion"] % 1 * 100)
        test = re.sub(r"(?i)\b(target\.)?(cuda|gpus_)", "", " && ".join(terms) or "true")
        ad = classad2.ClassAd(f"[{limits} fits = {test}]")
        ad.update(facts)
        accepted.append(ad.eval("fits") is True)
    return accepted


GPU_WORDS = re.compile(r"(?i)DeviceName|Capability|GlobalMemoryMb|DriverVersion|MaxSupportedVersion")


def conjuncts(expression):
    text, depth, cuts = expression.strip(), 0, [0]
    closes_early = False
    for token in re.finditer(r'"(?:\\.|[^"\\])*"|&&|\|\||[()?]', text):
        depth += (token[0] == "(") - (token[0] == ")")
        closes_early |= not depth and token.end() < len(text)
        if not depth and token[0] == "&&":
            cuts += token.span()
        elif not depth and (token[0] == "||" or (token[0] == "?" and text[token.end()] != "=")):
            return [f"({text})"]
    if len(cuts) > 1:
        cuts.append(len(text))
        return [term for start, end in zip(cuts[::2], cuts[1::2], strict=True) for term in conjuncts(text[start:end])]
    return conjuncts(text[1:-1]) if text.startswith("(") and not closes_early else [f"({text})"]


def condor_view(job, original, models):
    skipped = f"{CONDOR_OWN} {CONDOR_IMAGE}".lower().split()
    skipped += [key for key in CONDOR_DEFAULTED.lower().split() if original.get(key, '"/dev/null"') == '"/dev/null"']
    for stream, other in (("out", "Out"), ("err", "Err")):
        skipped += [f"transfer{stream}", f"stream{stream}"] if original.get(other.lower()) == '"/dev/null"' else []
    if original["in"] == '"/dev/null"' and job["in"] in ('"/dev/null"', '"job.sh"'):
        skipped += ["in", "transferin", "streamin"]  # a container gets jobtui's script on stdin
    view = {key: value for key, value in job.items() if key not in skipped}
    if "userlog" in view:
        view["userlog"] = Path(view["userlog"].strip('"'))
    view = {key: value for key, value in view.items() if value != "undefined" and (key, value) != ("requestgpus", "0")}
    for key in ("requestcpus", "requestmemory", "requestdisk"):
        if re.fullmatch(r"[\d *+/()-]+", view[key]):
            view[key] = str(classad2.ExprTree(view[key]).eval())
    if view.get("transfercontainer") == "true":  # the default
        del view["transfercontainer"]
    view.pop("eraseoutputanderroronrestart", None)  # jobtui keeps every attempt's log
    if view["requestdisk"].isdecimal():  # a spec holds whole MiB
        view["requestdisk"] = -(-int(view["requestdisk"]) // 1024)
    view["iwd"] = Path(job["iwd"].strip('"'))
    view["image"] = job.get("dockerimage", job.get("containerimage", "")).strip('"').replace("docker://", "")
    program = Path(original["cmd"].strip('"')).name  # jobtui sends it as an input, since its script is the executable
    inputs = job.get("transferinput", "").strip('"').split(",")
    view["inputs"] = {path.strip() for path in inputs if path.strip() and Path(path).name not in (program, "jobtui.sh")}
    added = re.compile(
        r"(?i)HasDocker|HasContainer|HasSingularity|HasFileTransfer|TARGET\.(Has\w+URL|HasSIF|OpSys|Arch)"
    )
    counted = job["requirements"].replace("countMatches(MY.RequireGPUs,TARGET.AvailableGPUs)", "TARGET.GPUs")
    view["requirements"] = {
        term for term in conjuncts(counted) if not GPU_WORDS.search(term) and not added.search(term)
    }
    if job.get("requestgpus", "0") != "0":
        view["gpus"] = hash(tuple(gpus_accepted(job, models)))
    return view


def compare_condor(cluster, path):
    original, appended, unused = [], [], dict(STAND_INS)
    while not original:
        try:
            original = condor_jobs(cluster, path.parent, path.name, appended)
        except Refused as error:
            if not (sign := next((sign for sign in unused if sign in str(error)), None)):
                raise
            appended += unused.pop(sign)
    rendered = with_blame(lambda: condor_jobs(cluster, path.parent, render_beside(path, "htcondor"), appended))
    remark = f"with {' '.join(appended)} on both sides" if appended else ""
    if len(original) != len(rendered):
        return [f"{len(original)} jobs became {len(rendered)}"], remark
    models = ["Other", *re.findall(r'(?i)DeviceName\s*[=!?]+\s*"([^"]+)"', path.read_text())]
    found = []
    for before, after in zip(original, rendered, strict=True):
        found += differences(condor_view(before, before, models), condor_view(after, before, models))
    return found, remark


SLURM_OWN = """JobId ArrayJobId ArrayTaskId Command SubmitTime EligibleTime AccrueTime LastSchedEval Priority Partition
Account QOS Scheduler AllocNode:Sid HetJobId HetJobIdSet"""
# Memory may be asked for by the CPU, GPU or node. What must agree is the total, in ReqTRES.
SLURM_OWN += " MinMemoryCPU MinMemoryNode MinMemoryTRES MemPerTres"
# Only the site has these names. They are taken off both scripts, and must survive as text.
SITE_OPTIONS = "partition account qos constraint licenses clusters reservation nodelist exclude mcs-label prefer"
SHORT = {"p": "partition", "A": "account", "q": "qos", "C": "constraint", "L": "licenses", "M": "clusters"}
SHORT |= {"w": "nodelist", "x": "exclude"}


def for_this_site(text):
    """The script with the site's names taken out, and those names."""
    names = {}

    def lift(match):
        name = SHORT.get(match[1]) or next((n for n in SITE_OPTIONS.split() if match[2] and n.startswith(match[2])), "")
        if not name:
            return match[0]
        names[name] = match[3].strip("\"'")
        return ""

    def retype(match):
        names.setdefault("GPU types", set()).add(match[2])
        return f"{match[1]}rtx8000:"

    def edit(line):
        line = re.sub(r"""\s(?:-([A-Za-z])\s*|--([\w-]{3,})[= ]\s*)("[^"]*"|'[^']*'|[^\s#]+)""", lift, line[0])
        line = re.sub(r"--gres=(?!gpu)(\S+)", lambda match: names.setdefault("gres", match[1]) and "", line)
        return re.sub(r"(gpu:|--gpus[a-z-]*[= ])([A-Za-z][\w.-]*):", retype, line)

    head = re.match(r"(?:\s*#.*\n|\s*\n)*", text)
    return re.sub(r"(?m)^#SBATCH.*", edit, head[0]) + text[head.end() :], names


def slurm_job(cluster, folder, name):
    text, names = for_this_site((folder / name).read_text())
    held = Path("held", name)  # under its own name, which is the job's unless it sets one
    (folder / held.parent).mkdir(exist_ok=True)
    (folder / held).write_text(text)
    submit = shlex.join(["sbatch", "--hold", "--parsable", "--partition=gpu,cpu", str(held)])
    job_id = on_login_node(cluster, folder, submit).split()[-1]
    try:
        shown = on_login_node(cluster, folder, f"SLURM_BITSTR_LEN=0 scontrol show job {job_id}")
    finally:
        on_login_node(cluster, folder, f"scancel {job_id}")
    components = [slurm_view(text, job_id) for text in shown.strip().split("\n\n")]
    return names | {f"{key}{'+' * n}": value for n, job in enumerate(components) for key, value in job.items()}


def slurm_view(shown, job_id):
    job = dict(re.findall(r"(?:^|\s)([A-Z][\w/:]*)=(\S*)", shown))
    spans = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", job.get("ArrayTaskId", "0").partition("%")[0])
    job["tasks"] = sum(len(range(int(low), int(high or low) + 1, int(step or 1))) for low, high, step in spans)
    for stream in ("StdOut", "StdErr"):
        name = Path(job.get(stream, "")).name
        job[stream] = job.get(stream, "").removesuffix(name) + re.sub(
            rf"(?<!\d)({job_id}|{job['JobId']})(?!\d)", "ID", name
        )
    job |= {key: os.path.normpath(job[key]) for key in ("StdOut", "StdErr", "WorkDir")}
    if job["NumNodes"] in ("1", "1-1") and "TresPerJob" in job and "TresPerNode" not in job:
        job["TresPerNode"] = job.pop("TresPerJob")
    if job.get("TresPerNode") == "gres/gpu":
        job["TresPerNode"] += ":1"
    return {key: value for key, value in job.items() if key not in SLURM_OWN.split()}


def compare_slurm(cluster, path):
    original = slurm_job(cluster, path.parent, path.name)
    rendered = with_blame(lambda: slurm_job(cluster, path.parent, render_beside(path, "slurm")))
    return differences(original, rendered), ""


def with_blame(action):
    try:
        return action()
    except Refused as error:
        raise InputError(f"the rendered file was refused: {error}") from None


def differences(before, after):
    keys = sorted(before.keys() | after.keys())
    return [f"{key}: {before.get(key)} became {after.get(key)}" for key in keys if before.get(key) != after.get(key)]


def compare_folder(cluster, folder):
    scratch = cluster.scratch()
    try:
        copy = shutil.copytree(folder, scratch / "files", copy_function=shutil.copyfile)
        for inner in (copy, *copy.rglob("*/")):
            inner.chmod(0o777)
        for path in sorted(path for path in copy.rglob("*") if path.is_file()):
            kind, name = format_of(path), str(path.relative_to(copy))
            if kind == "htcondor" and RUNS_A_COMMAND.search(path.read_text()):
                yield Outcome(name, kind, "not run", "condor_submit would run a command from it")
            elif kind in ("htcondor", "sbatch"):
                try:
                    found, remark = (compare_condor if kind == "htcondor" else compare_slurm)(cluster, path)
                    yield Outcome(
                        name, kind, "different" if found else "same", "; ".join(dict.fromkeys(found)) or remark
                    )
                except Refused as error:
                    yield Outcome(name, kind, "refused", str(error))
                except InputError as error:
                    yield Outcome(name, kind, "different", str(error))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def main(folder, *options):
    counts = Counter()
    for outcome in compare_folder(Cluster(), Path(folder)):
        counts[outcome.format, outcome.verdict] += 1
        if outcome.detail or "-v" in options:
            print(f"{outcome.verdict:9}  {outcome.file}  {outcome.detail[:600]}", flush=True)
    for kind in ("htcondor", "sbatch"):
        print(f"{kind}: " + ", ".join(f"{counts[kind, v]} {v}" for v in ("same", "different", "refused", "not run")))
    return int(any(verdict == "different" for _, verdict in counts))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
