import getpass
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.policy.privacy import Cleaner
from jobtui.services.cluster.connection import Cluster
from jobtui.services.sites import sharing, template_sharing
from jobtui.store import profiles, templates
from jobtui.store.folders import AlreadyExists, Found, write_private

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
    templates.save(profiles.load("lab"), "train", TRAIN)
    (path := tmp_path / "lab.jobtui.yaml").write_text(sharing.export_bundle(profiles.load("lab")))
    monkeypatch.setenv("HOME", str(tmp_path / "other"))
    return path


def test_an_export_holds_nothing_personal_and_says_what_it_left_out(exported):
    text = exported.read_text()
    private = ("localme", "remoteme", "hunter2", "@", "ssh_config", ".ssh", "notify-send")
    assert [word for word in private if word in text] == []
    assert "# Left out: templates.train.env.WANDB_API_KEY\n" in text
    bundle = sharing.read_bundle(exported)
    profile, train = bundle.profile, bundle.templates["train"].example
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
    templates.save(Profile("lab"), "train", "command: mine")
    with pytest.raises(AlreadyExists, match=r"train\.yaml"):
        sharing.install_bundle(bundle)
    assert not profiles.user_path("lab").exists()
    for name, overwrite, kept in (("theirs", False, "mine"), ("theirs", False, "mine"), ("", True, "python")):
        sharing.install_bundle(bundle, name, overwrite)
        assert (
            templates.load(templates.find(profiles.load(name or "lab"), "train")).text == bundle.templates["train"].text
        )
        assert templates.load(templates.find(Profile("lab"), "train")).example.command.startswith(kept)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nprofile: {scheduler: slurm}", "format version 1, not 2"),
        ("profile: {scheduler: slurm, name: ../up}", "cannot be a name"),
        ("profile: {scheduler: slurm}\ntemplates: {../../up: {command: x}}", "cannot be a name"),
        ("profile: {extends: /tmp/other.yaml}", "cannot extend a file"),
        ("profile: {scheduler: slurm}\ntemplates:\n  a: {ask: {x: {type: no}}}", r"b\.yaml:3: templates\.a\.ask\.x"),
        ("profile: {scheduler: slurm}\ntemplates: {a: [x]}", "templates: expected each template's fields"),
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
        ("export DB_PASSWORD='a b'; run", "export DB_PASSWORD='REMOVED'; run"),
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
    assert Cleaner({"kim"}).values({"command": text}) == {"command": shared}


def test_a_variable_that_looks_random_is_left_out_whatever_its_name():
    plain = {
        "defaults": {"env": {"X": "0a1b2c3d" * 5, "GIT_COMMIT": "0a1b2c3d" * 5, "DATA": "/data/ImageNet2012/train"}}
    }
    assert list(Cleaner(()).values(plain)["defaults"]["env"]) == ["GIT_COMMIT", "DATA"]


def test_under_another_profile_a_template_shows_what_changes_and_what_does_not_fit():
    greene, chtc = Cluster.named("nyu-greene"), Cluster.named("chtc")
    spec = read("command: x\nresources: {time: 1h, gpus: 1}", Spec)
    found = {problem.field: problem.message for problem in sharing.differences(spec, greene, chtc)}
    assert found["scheduler"] == "Slurm on nyu-greene, HTCondor on chtc"
    assert found["placement.qos"] == "gpu48 on nyu-greene, short on chtc"
    assert "resources.time" not in found
    misfits = sharing.differences(read("command: x\nresources: {gpus: {models: L40}}", Spec), chtc, greene)
    assert (misfits[0].field, misfits[0].level) == ("resources.gpus.models", "error")


ALIGN = """\
# Ask in the lab's channel before you change this.
description: Align a sample sheet
ask:
  sheet: {type: table, columns: [sample, reads], help: One row for each sample}
  genome:  # the lab's two
    choices:
      hg38: {resources: {memory: 32G}}
      mm39:
    default: hg38
  email: text
  token: {help: From your settings}
  rate: {type: number, default: 0.10}

command: |
  mkdir -p out  # for the BAM files
  align --token {token} --rate {rate} {genome} {reads}
notify: {email: "{email}"}
env:
  HF_TOKEN: "{token}"
"""


def exported_template(text, name="align"):
    templates.save(Profile("local"), name, text, overwrite=True)
    return template_sharing.export_template(profiles.load("local"), templates.find(Profile("local"), name))


def test_a_template_without_secrets_arrives_as_it_was_written_alone_or_with_its_profile(monkeypatch, tmp_path):
    Path("align.template.yaml").write_text(exported_template(ALIGN))
    assert template_sharing.read_template(Path("align.template.yaml"))[:2] == ("align", ALIGN)
    own = "# Our cluster.\nversion: 1\nscheduler: slurm  # since spring\nssh: {host: login.example.org}\n# The end.\n"
    write_private(profiles.user_path("lab"), own)
    templates.save(Profile("lab"), "align", ALIGN)
    Path("lab.yaml").write_text(sharing.export_bundle(profiles.load("lab")))
    monkeypatch.setenv("HOME", str(tmp_path / "other"))
    path = sharing.install_bundle(sharing.read_bundle(Path("lab.yaml")))
    assert templates.find(profiles.load("lab"), "align").path.read_text().replace("version: 1\n", "") == ALIGN
    assert [line for line in own.splitlines() if "#" in line and line not in path.read_text().splitlines()] == []


@pytest.mark.parametrize(
    "text",
    [
        "command: git clone https://§@example.org/r",
        "command: curl -u kim:§ https://example.org",
        "command: |\n  curl -H 'Authorization: token §' x",
        "steps: [{name: a, command: python train.py --wandb_key §}]",
        "Setup: mysql -p§\ncommand: x",
        "command: x\nfiles: {inputs: ['https://example.org/a?X-Amz-Signature=§']}",
        "command: x  # --token §",
        "command: x\nEnv:\n  # HF_TOKEN: §\n  A: b",
        "command: x\nenv:\n  DB_PASS: §  # § is also for the wiki",
        "command: x\nenv: &all {API_KEY: §}\nsteps: [{name: a, env: {<<: *all, B: c}}]",
        "command: x\nnotify: {url: 'https://example.org/§'}",
        "command: x\nnative: {htcondor: {+Password: §}}",
        "command: x {token}\nsweep: {token: [§]}",
        "command: x {password}\nsweep: {'who,password': [[a, §]]}",
        "command: x\ndescription: The password is §",
        "command: x {token}\nask: {token: {default: §, help: Try §}}",
        "command: x {api_key}\nask: {api_key: {Default: [§], choices: [§, other]}}",
        "command: x {api_key}\nask: {api_key: [§, other]}",
        "command: x\nnotify: {url: '{to}'}\nask: {to: {default: 'https://example.org/§'}}",
        "command: x --password {p}\nask: {p: {default: §}}",
        "command: x {p}\nask: {p: {default: §, option: --password}}",
        "command: x\nenv: {HF_TOKEN: {p}}\nask: {p: {default: §}}",
        "command: x {u}\nask: {u: {default: 'https://§@a.org', choices: {'https://§@a.org': {name: a}}}}",
        "command: x {m}\nask: {m: {help: 'Set HF_TOKEN=§', choices: {a: {env: {HF_TOKEN: §}}, b: {env.API_KEY: §}}}}",
    ],
)
def test_no_secret_leaves_and_a_second_export_changes_nothing(text):
    first = exported_template(text.replace("§", "hunter2") + "\n")
    assert "hunter2" not in first
    assert "# Left out: " in first
    assert exported_template(first) == first
    assert exported_template(first.removeprefix(template_sharing.HEADING)) == first  # as a library has it
    assert "hunter2" not in sharing.export_bundle(profiles.load("local"))


def test_a_question_whose_default_was_secret_has_to_be_answered():
    text = exported_template("command: x {token} {n}\nask:\n  token: {default: swordfish}\n  n: {default: 4}\n")
    assert {name: each.is_required for name, each in parse_template(text).questions.items()} == {
        "token": True,
        "n": False,
    }


def test_the_starters_are_exported_as_they_are():
    for file in templates.available(local := profiles.load("local")):
        assert template_sharing.export_template(local, file).endswith(file.path.read_text()), file.name


def test_a_bundle_names_libraries_without_credentials_and_leaves_out_their_templates(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "kim")
    Path("theirs.yaml").write_text("command: x")
    monkeypatch.setattr(templates, "available", lambda _: [Found("theirs", "lab", Path("theirs.yaml"), "lab")])
    sources = {
        "https://hunter2@example.org/a.git": "https://example.org/a.git",
        "https://example.org/a.git?private_token=hunter2": "https://example.org/a.git",
        "ssh://kim@example.org/a.git": "ssh://example.org/a.git",
        "git@example.org:lab/a.git": "git@example.org:lab/a.git",
        "/home/kim/library": "/home/kim/library",
    }
    profile = Profile("lab", scheduler="local", libraries={f"l{n}": source for n, source in enumerate(sources)})
    Path("lab.yaml").write_text(sharing.export_bundle(profile))
    bundle = sharing.read_bundle(Path("lab.yaml"))
    assert (list(bundle.profile.libraries.values()), bundle.templates) == (list(sources.values()), {})


@pytest.mark.parametrize(
    ("machine", "has_scheduler", "answer", "host"),
    [
        ("login1.hpc.example.org", True, "not asked", ""),
        ("login2.hpc.example.org", True, "not asked", ""),
        ("login1.other.example.org", True, None, "login1.hpc.example.org"),
        ("laptop", False, None, "login1.hpc.example.org"),
        ("laptop", False, "", "login1.hpc.example.org"),
        ("desk.hpc.example.org", False, "me@hpc.example.org", "me@hpc.example.org"),
    ],
)
def test_a_profile_from_a_login_node_has_a_host_wherever_it_needs_one(
    monkeypatch, machine, has_scheduler, answer, host
):
    (tool := Path("bin/condor_q").absolute()).parent.mkdir()
    tool.touch(0o755)
    monkeypatch.setenv("PATH", str(tool.parent))
    monkeypatch.setattr(socket, "getfqdn", lambda: "login1.hpc.example.org")
    Path("lab.yaml").write_text(sharing.export_bundle(Profile("lab", scheduler="htcondor")))
    monkeypatch.setattr(socket, "getfqdn", lambda: machine)
    tool.chmod(0o755 if has_scheduler else 0o644)
    prompter = SimpleNamespace(ask=lambda question, secret: answer)
    sharing.install_bundle(sharing.with_host_asked(sharing.read_bundle(Path("lab.yaml")), prompter))
    assert profiles.load("lab").ssh.host == host


def test_a_profile_that_knows_no_host_says_so_on_a_laptop(monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("lab.yaml").write_text("profile: {scheduler: htcondor}")
    assert sharing.read_bundle(Path("lab.yaml")).describe().endswith("For you to fill in: profile.ssh.host")
