"""Secret variables in drafts, old records, files that stand alone and shared templates."""

import json
import random
import string
import subprocess
import sys
from pathlib import Path

import pytest

from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from jobtui.policy.secret_settings import is_only_a_credential
from jobtui.policy.secret_variables import is_secret, without_exported_secrets
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import provenance
from jobtui.services.explain.comparing import compare
from jobtui.services.plan import authoring, compose, convert
from jobtui.services.plan.draft import Draft, Drafts, assess
from jobtui.services.plan.opening import open_template
from jobtui.services.sites.shared_text import cleaned
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.verbs import submit
from jobtui.store.folders import state_folder
from jobtui.transport.local import LocalTransport
from jobtui.tui.jobs.tabs.script import script_report
from tests.cluster.access import eventually
from tests.routes import on

TOKEN = "hf_kVb3nQ8xLm2RtY7wPz5cJd9sGa4UeH"
SETTINGS = {
    "TOKENIZERS_PARALLELISM": "false",
    "MAX_TOKENS": "4096",
    "HF_HOME": "/scratch/lab/huggingface-cache/A100",
    "HF_TOKEN_PATH": "/home/lab/token",
    "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
    "MODEL": "meta-llama/Llama-3.1-8B-Instruct",
    "NCCL_IB_HCA": "mlx5_0,mlx5_1",
    "NET": "resnet50v2",
    "COMMIT": "7da4c710070c0809c0ea46ee4a0909ff303c6484",
    "PIP_INDEX_URL": "https://packages.example.org/simple",
}


def files_for(source):
    return submit.prepare(Cluster.named("local"), source).submission.secrets.files


HEXADECIMAL = "7da4c710070c0809c0ea46ee4a0909ff303c6484"
ORDINARY = f"""CAMPAIGN=RunIISummer20UL18NanoAODv9 N_TOKEN=2048 SPECIAL_TOKEN=[X] MY_TOKEN=[X] ODBC_DSN=mydb
FOLDER=1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms TARGET_KEY=label METRIC_KEY=val_loss S3_KEY=data/train.csv
TOKEN_DROPOUT=1e-3 TOKEN_BUDGET=10B FILE_PAT=*.fq FIRST_PASS=align CHECKPOINT={HEXADECIMAL} PLACEHOLDER_TOKEN=sks
RUN_NAME=resnet50lr0001bs256seed42warmup500 DATASET=/DYJetsToLL_M-50/RunIISummer20UL18NanoAODv9-106X/NANOAODSIM
MODEL_KEY=resnet50 METRIC_KEY=eval/top1_accuracy GOOGLE_APPLICATION_CREDENTIALS=lab.json DB_DSN=pg://host/db
AUTH=kerberos""".split()
CREDENTIALS = f"""HF_TOKEN=plain WANDB_API_KEY={HEXADECIMAL} DB_PASS=word PASSWORD=123456 API_KEY=plain
AWS_SECRET_ACCESS_KEY=kVb3nQ8xLm2Rt/Y7wPz5c+Jd9sGa4UeH LAB_TOKEN={TOKEN} LAB_KEY={TOKEN}""".split()
MAY_ALSO_BE_SETTINGS = f"""X={TOKEN} DB=pg://me:pw@host/{{n}} LAB_KEY={HEXADECIMAL} MY_TOKEN=plainwords LAB_PASS=word
ODBC_DSN=DSN=a;UID=me;PWD=word DB_DSN=me:word@tcp(host)/db BASIC_AUTH=me:word TOKEN_LAB=k7Qx2mZp9w SECRET_KEY_BASE=word
API_TOKEN_URL=https://me:word@host/a ENCRYPTION_KEY=word MAPS=AIza{HEXADECIMAL[:35]} ARGS=--token={TOKEN}""".split()


@pytest.mark.parametrize("variable", ORDINARY + CREDENTIALS + MAY_ALSO_BE_SETTINGS)
def test_name_and_value_together_tell_a_secret(variable):
    name, _, value = variable.partition("=")
    assert is_secret(name, value) == (variable not in ORDINARY)
    assert is_only_a_credential(name, value) == (variable in CREDENTIALS)


@pytest.mark.parametrize("letters", ["0123456789abcdef", string.ascii_letters + string.digits + "+/"])
def test_a_random_value_is_secret_under_a_name_that_may_be_a_keys(letters):
    chance = random.Random(23)
    keys = ["k" + "".join(chance.choices(letters, k=39)) for _ in range(200)]
    assert [key for key in keys if not is_secret("LAB_KEY", key)] == []


def test_usual_settings_are_none_and_do_not_load_the_detector():
    program = f"""import sys
from jobtui.policy.secret_variables import is_secret
print([name for name, value in {SETTINGS}.items() if name != "COMMIT" and is_secret(name, value)])
print("detect_secrets" in sys.modules, is_secret("COMMIT", "{SETTINGS["COMMIT"]}"))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\nFalse False\n"


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor"])
def test_only_a_run_with_secrets_has_a_helper(scheduler):
    def helpers(env):
        submission = submit.prepare(Cluster.named(scheduler), compose.Source(Spec(command="true", env=env))).submission
        assert TOKEN not in repr(submission.run) + repr(submission.files) + repr(submission.secrets)
        return [name for name in submission.files if name.startswith(("helper", "notice"))]

    assert not helpers(SETTINGS) and helpers({"HF_TOKEN": TOKEN})


@pytest.mark.parametrize("entry", [TOKEN, f"HF_TOKEN={TOKEN}", f"${TOKEN}"])
def test_a_value_in_place_of_a_name_is_refused_and_not_repeated(entry):
    with pytest.raises(InputError, match="only the names") as refusal:
        files_for(compose.Source(Spec(command="true", secrets=(entry,))))
    assert TOKEN not in str(refusal.value) + repr(Draft({"secrets": [entry]}).as_stored())


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_any_value_arrives_as_it_was(shell, monkeypatch):
    chance = random.Random(23)
    pieces = [*"'\"\\$`\n\r\t *~;#é", "\udcff", "$(id)", "{n}", "\r\n", "a"]
    values = {f"V{n}": "".join(chance.choices(pieces, k=chance.randint(1, 9))) for n in range(200)}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    env = {"DB": "pg://me:i*t$s@host/{n}"}
    spec = Spec(command="true", secrets=tuple(values), env=env, sweep={"n": Axis(values=("1", "2"))})
    [text] = files_for(compose.Source(spec)).values()
    script = f"PARAM_n=2\n{text}printf '%s\\0' " + " ".join(f'"${name}"' for name in [*values, "DB"])
    printed = subprocess.run([shell], input=script.encode(errors="surrogateescape"), capture_output=True, env={}).stdout
    assert printed.decode(errors="surrogateescape").split("\0")[:-1] == [*values.values(), "pg://me:i*t$s@host/2"]


def test_a_draft_keeps_no_value_and_finds_it_in_its_file():
    Path("job.yaml").write_text(
        f"command: 'true'\nsteps:\n- {{name: a, env: {{HF_TOKEN: {TOKEN}}}}}\n- {{name: b, env: {{HF_TOKEN: other}}}}\n"
    )
    cluster = Cluster.named("local")
    draft = Draft.of(compose.open_source("job.yaml", cluster))
    Drafts().keep(draft)
    Drafts().shelve(draft)
    assert not [path for path in state_folder().rglob("*.json") if TOKEN in path.read_text()]
    for later in (Drafts().kept, Drafts().shelf()[0].draft):
        assert list(files_for(assess(later, cluster).source).values()) == [f"HF_TOKEN={TOKEN}\n", "HF_TOKEN=other\n"]
    Path("job.yaml").unlink()
    with pytest.raises(InputError, match="export HF_TOKEN"):
        files_for(assess(Drafts().kept, cluster).source)


def test_files_that_stand_alone_need_the_private_file():
    source = compose.Source(Spec(command='echo "$HF_TOKEN"', env={"HF_TOKEN": TOKEN}))
    for name, text in convert.render(source, Cluster.named("local")).files.items():
        assert TOKEN not in text
        Path(name).write_text(text)
    without = subprocess.run(["bash", "job.sh"], capture_output=True, text=True)
    assert (without.returncode, without.stdout) == (1, "") and "the secret HF_TOKEN is not in" in without.stderr
    Path(".jobtui-secrets.job").write_text("HF_TOKEN='given'\n")
    assert subprocess.check_output(["bash", "job.sh"], text=True) == "given\n"

    Path("job.sbatch").write_text(convert.render(source, Cluster.named("slurm")).files["job.sbatch"])
    imported = import_file(Path("job.sbatch")).spec
    assert (imported.secrets, imported.command) == (("HF_TOKEN",), source.spec.command)


@on("local")
def test_the_record_of_an_earlier_release_shows_no_value_and_still_reruns(route):
    old, new = (route.submit("--wait", command='echo "$HF_TOKEN" | rev') for _ in range(2))
    record, script = route.run_folder(old) / "run.json", route.run_folder(old) / "job.sh"
    run = json.loads(record.read_text())
    record.write_text(json.dumps(run | {"spec": run["spec"] | {"env": {"HF_TOKEN": TOKEN}}}) + "\n")
    script.write_text(script.read_text() + f"export HF_TOKEN={TOKEN}\n")
    cluster = route.open()
    first, second = (find(Monitor(cluster), id).group for id in (old, new))
    comparisons = [compare(cluster, *pair).lines() for pair in [(first,), (first, second), (second, first)]]
    for text in (script_report(cluster, first).plain, *map("\n".join, comparisons)):
        assert "HF_TOKEN" in text and TOKEN not in text
    again = route.json("rerun", old)["id"]
    assert eventually(lambda: route.run("logs", again, status=None).stdout) == f"{TOKEN[::-1]}\n"
    assert TOKEN not in (route.run_folder(again) / "run.json").read_text()


def test_an_exported_value_is_hidden_whole():
    script = "export A=b\n  export DB_PASSWORD='one\ntwo'\"'\"'three'\nrun"
    assert without_exported_secrets(script) == "export A=b\n  export DB_PASSWORD=<secret>\nrun"


def test_the_recorded_changes_of_a_folder_leave_out_a_spec_with_a_secret():
    subprocess.run("git init -q work", shell=True, check=True)
    Path("work/job.yaml").write_text(f"env: {{HF_TOKEN: {TOKEN}}}\n")
    Path("work/other.yaml").write_text("env: {MODE: fast}\n")
    patch = provenance.of_folder(LocalTransport(), str(Path("work").absolute())).patch.decode()
    assert "MODE: fast" in patch and TOKEN not in patch


@pytest.mark.parametrize("value", ["Summer2024", "Tr0ub4dor&3", "3f9a0c7be1d24a68", "k7Qx2mZp9w", "<secret 0a1b2c3d>"])
def test_a_shared_template_takes_a_doubtful_value_from_its_users_shell(value, monkeypatch):
    shared = cleaned(f"command: 'true'\nenv:\n  LAB: {value}\n", set())
    assert value not in shared.text and "env.LAB" in shared.left_out[0]
    Path("shared.yaml").write_text(shared.text)
    source = compose.open_source("shared.yaml", Cluster.named("local"))
    with pytest.raises(InputError, match="export LAB"):
        files_for(source)
    monkeypatch.setenv("LAB", "mine")
    assert list(files_for(source).values()) == ["LAB=mine\n"]


def test_a_shared_template_keeps_settings_and_digests():
    text = json.dumps({"env": SETTINGS, "secrets": ["HF_TOKEN"], "setup": f"git checkout {SETTINGS['COMMIT']}"})
    assert cleaned(f"{text}\n", set()) == (f"{text}\n", [])


@pytest.mark.parametrize("place", ["env: {LAB: '§'}", "command: run §", "setup: export LAB=§", "name: a # it was §"])
@pytest.mark.parametrize(
    ("letters", "length", "most_missed"),
    [
        ("0123456789abcdef", 16, 0),
        (string.ascii_letters + string.digits, 20, 1),
        (string.ascii_letters + "0123-_", 32, 1),
    ],
)
def test_a_shared_template_loses_keys_that_nothing_names(place, letters, length, most_missed):
    chance = random.Random(length)
    keys = ["".join(chance.choices(letters, k=length)) for _ in range(100)]
    assert len([key for key in keys if key in cleaned(place.replace("§", key) + "\n", set()).text]) <= most_missed


def test_saving_a_draft_over_its_file_keeps_the_files_value():
    Path("job.yaml").write_text(f"command: old\nenv: {{HF_TOKEN: {TOKEN}}}\n")
    cluster = Cluster.named("local")
    draft = Draft.of(compose.open_source("job.yaml", cluster)).with_changes({"command": "new"}).as_stored()
    base = open_template("job.yaml", cluster.profile)
    text = authoring.text_of_form(assess(draft, cluster).source.spec, "", [], base, {}, cluster)
    assert text == f"command: new\nenv: {{HF_TOKEN: {TOKEN}}}\n"


@on("local")
def test_a_report_hides_a_profiles_secret_and_a_part_of_a_value(route):
    route.configure(defaults={"env": {"LAB_PASSWORD": "moonlight"}})
    command = 'echo "with $LAB_PASSWORD and ${DB:8:8}"'
    id = route.submit("--wait", command=command, env={"DB": "pg://me:sunshine@host/db"})
    assert route.log(id) == "with moonlight and sunshine\n"
    assert "with REMOVED and REMOVED" in route.run("report", id).stdout


def test_no_yaml_file_with_a_withheld_value_is_uploaded():
    texts = {
        "job.yaml": f"command: 'true'\nfiles: {{upload: .}}\nenv: {{HF_TOKEN: {TOKEN}, DB_PASS: word}}\n",
        "old/[1].yml": f"hub: {TOKEN}\n",
        "short.yaml": "DB_PASS: 'word'\n",
        "kept.yaml": "unit: word\n",
    }
    Path("project/old").mkdir(parents=True)
    for name, text in texts.items():
        Path("project", name).write_text(text)
    cluster = Cluster.named("local")
    as_from_stdin = compose.open_source("project/job.yaml", cluster)._replace(file="")
    proposal = submit.prepare(cluster, as_from_stdin)
    assert list(proposal.submission.upload.snapshot.sizes) == ["project/kept.yaml"]
    assert len([each for each in proposal.problems if "so it is not uploaded" in each.message]) == 3
