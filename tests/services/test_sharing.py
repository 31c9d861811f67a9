import getpass
from pathlib import Path

import pytest

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.policy.privacy import impersonal
from jobtui.services.cluster.connection import Cluster
from jobtui.services.sites import sharing
from jobtui.store import profiles, templates
from jobtui.store.folders import AlreadyExists

PROFILE = """
name: lab
extends: nyu-greene
ssh: {host: lab, config: ~/ssh_config}
runs: /home/remoteme/runs
job_setup: . /scratch/remoteme/env.sh
notify_command: notify-send done
accounts: [physics, remoteme]
defaults: {notify: {email: me@example.org, events: [fail]}, env: {HF_TOKEN: hunter2}}
"""
TRAIN = """
command: python /home/localme/train.py --api-key hunter2 --lr {lr}
workdir: /scratch/remoteme/project
env: {WANDB_API_KEY: hunter2, TOKENIZERS_PARALLELISM: 'false', MAX_TOKENS: 512}
native: {slurm: {mail-user: me, comment: kept}}
sweep: {lr: [0.10, 007]}
steps: [{name: one, notify: {email: me@example.org}}]
"""


def read(text, section):
    return yamlfile.parse(text).read(section)


@pytest.fixture
def exported(monkeypatch, tmp_path):
    """The file, and then another user's empty home."""
    monkeypatch.setattr(getpass, "getuser", lambda: "localme")
    Path("ssh_config").write_text("Host lab\n HostName login.example.org\n User remoteme\n IdentityFile ~/.ssh/key\n")
    profiles.save(read(PROFILE, Profile))
    templates.save(profiles.load("lab"), "train", read(TRAIN, Spec))
    (path := tmp_path / "lab.jobtui.yaml").write_text(sharing.export_bundle(profiles.load("lab")))
    monkeypatch.setenv("HOME", str(tmp_path / "other"))
    return path


def test_an_export_holds_nothing_personal_and_says_what_it_left_out(exported):
    text = exported.read_text()
    private = ("localme", "remoteme", "hunter2", "@", "ssh_config", ".ssh", "notify-send")
    assert [word for word in private if word in text] == []
    assert "# Left out: templates.train.env.WANDB_API_KEY\n" in text
    bundle = sharing.read_bundle(exported)
    profile, train = bundle.profile, bundle.templates["train"]
    assert (profile.ssh.host, profile.runs, profile.accounts) == ("login.example.org", "~/runs", ("physics",))
    assert profile.qos == profiles.load("nyu-greene").qos
    assert train.command == "python ${HOME}/train.py --api-key REMOVED --lr {lr}"
    assert train.env == {"TOKENIZERS_PARALLELISM": "false", "MAX_TOKENS": "512"}
    assert (train.native.slurm, train.sweep["lr"].values) == ({"comment": "kept"}, ("0.10", "007"))


def test_a_bundle_shows_its_commands_and_what_is_left_to_fill_in(exported):
    shown = sharing.read_bundle(exported).describe()
    assert "job_setup: . /scratch/${USER}/env.sh" in shown
    assert "command: python ${HOME}/train.py" in shown
    assert shown.endswith("For you to fill in: templates.train.command, templates.train.workdir")


def test_importing_replaces_nothing_unasked(exported):
    bundle = sharing.read_bundle(exported)
    templates.save(Profile("lab"), "train", Spec(command="mine"))
    with pytest.raises(AlreadyExists, match=r"train\.yaml"):
        sharing.install_bundle(bundle)
    assert not profiles.user_path("lab").exists()
    for name, overwrite, kept in (("theirs", False, "mine"), ("theirs", False, "mine"), ("", True, "python")):
        sharing.install_bundle(bundle, name, overwrite)
        assert templates.load(templates.find(profiles.load(name or "lab"), "train")) == bundle.templates["train"]
        assert templates.load(templates.find(Profile("lab"), "train")).command.startswith(kept)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nprofile: {scheduler: slurm}", "format version 1, not 2"),
        ("profile: {scheduler: slurm, name: ../up}", "cannot be a name"),
        ("profile: {scheduler: slurm}\ntemplates: {../../up: {command: x}}", "cannot be a name"),
        ("profile: {extends: /tmp/other.yaml}", "cannot extend a file"),
        ("profile: {name: a}", "scheduler: is required"),
        ("profile: {scheduler: slurm}\ntemplates:\n  a: {comand: x}", r"b\.yaml:3: templates\.a\.comand"),
    ],
)
def test_a_wrong_bundle_is_refused(text, message):
    (path := Path("b.yaml")).write_text(text)
    assert sharing.is_bundle(path)
    with pytest.raises(InputError, match=message):
        sharing.read_bundle(path)


def test_other_files_are_not_bundles():
    Path("job.yaml").write_text("command: x")
    Path("job.sub").write_text("executable = x\nqueue: : [")
    assert not any(sharing.is_bundle(Path(name)) for name in ("job.yaml", "job.sub", "absent"))


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("export DB_PASSWORD='a b'; run", "export DB_PASSWORD=REMOVED; run"),
        ("PGPASSWORD=x psql", "PGPASSWORD=REMOVED psql"),
        ("curl -H 'Authorization: Bearer abcdefgh1' x", "curl -H 'Authorization: Bearer REMOVED' x"),
        ("git clone https://me:pw@example.org/r", "git clone https://REMOVED@example.org/r"),
        ("scp -i ~/.ssh/id_lab a kim@example.org:b", "scp -i REMOVED a ${USER}@example.org:b"),
        ("login hf_" + "aB1" * 10, "login REMOVED"),
        ("mail -s done kim.lee@example.org", "mail -s done REMOVED"),
        *((same, same) for same in (
            'export HF_TOKEN="$(cat ~/token)" API_KEY=$KEY', "run --token {token} key=value --max-tokens 5",
            "git clone git@example.org:a/b", "echo kim /data/kimchi", "pip install sk-learn-extra-long-package-name",
        )),
    ],
)  # fmt: skip
def test_secrets_inside_shell_text(text, shared):
    assert impersonal({"command": text}, {"kim"}, []) == {"command": shared}


def test_a_variable_that_looks_random_is_left_out_whatever_its_name():
    plain = {"defaults": {"env": {"X": "0a1b2c3d" * 5, "DATA": "/data/ImageNet2012/train/images/resized"}}}
    assert list(impersonal(plain, (), [])["defaults"]["env"]) == ["DATA"]


def test_under_another_profile_a_template_shows_what_changes_and_what_does_not_fit():
    greene, chtc = Cluster.named("nyu-greene"), Cluster.named("chtc")
    spec = read("command: x\nresources: {time: 1h, gpus: 1}", Spec)
    found = {problem.field: problem.message for problem in sharing.differences(spec, greene, chtc)}
    assert found["scheduler"] == "Slurm on nyu-greene, HTCondor on chtc"
    assert found["placement.qos"] == "gpu48 on nyu-greene, short on chtc"
    assert "resources.time" not in found
    misfits = sharing.differences(read("command: x\nresources: {gpus: {models: L40}}", Spec), chtc, greene)
    assert (misfits[0].field, misfits[0].level) == ("resources.gpus.models", "error")
