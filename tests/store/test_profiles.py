import os
import stat

import pytest

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.store import profiles, settings, templates
from jobtui.store.folders import AlreadyExists, write_private

OWN = ".config/jobtui"


def trust_once(name):
    with pytest.raises(profiles.Untrusted) as refusal:
        profiles.load(name)
    profiles.trust(refusal.value.file, refusal.value.commands)


def test_the_project_wins_over_the_user_over_each_lab_over_the_package(write, monkeypatch, home):
    folders = ["work/.jobtui/profiles", f"{OWN}/profiles", "lab/profiles", "site"]
    paths = [write(f"{folder}/slurm.yaml", f"scheduler: slurm\ndescription: {folder}") for folder in folders]
    monkeypatch.setenv("JOBTUI_PATH", f"~/lab::{home}/absent:{home}/site")
    (home / "work/deep").mkdir()
    monkeypatch.chdir("work/deep")
    for folder, path in zip(folders, paths, strict=True):
        assert profiles.load("slurm", check_trust=False).description == folder
        path.unlink()
    assert profiles.find("slurm").origin == "shipped"


def test_a_profile_extends_another_key_by_key(write, monkeypatch, home):
    write("lab/site.yaml", "scheduler: slurm\npoll: 1m\ndefaults: {resources: {cpus: 2, time: 1h}}\ngpus: [a100]")
    write("lab/templates/site/shared.yaml", "command: a")
    write(f"{OWN}/profiles/site.yaml", "extends: site\ndefaults: {resources: {cpus: 8}}")
    write(f"{OWN}/profiles/mine.yaml", "extends: site\nssh: me@login\ngpus: [v100]")
    monkeypatch.setenv("JOBTUI_PATH", str(home / "lab"))
    mine = profiles.load("mine")
    assert (mine.name, mine.scheduler, mine.poll, mine.ssh.host) == ("mine", "slurm", 60, "me@login")
    assert (mine.defaults.resources.cpus, mine.defaults.resources.time) == (8, 3600)
    assert [model.name for model in mine.gpus] == ["v100"]
    assert templates.find(mine, "shared").origin == "lab"


def test_an_extended_file_lies_beside_the_profile_not_in_the_current_folder(write):
    write("base.yaml", "scheduler: htcondor")
    write("there/base.yaml", "scheduler: slurm")
    assert profiles.load(str(write("there/mine.yaml", "extends: base.yaml"))).scheduler == "slurm"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: ./a.yaml", "in a circle"),
        ("extends: nyu-green", "did you mean nyu-greene"),
        ("poll: 1m", "scheduler: is required"),
        ("scheduler: slrum", "a.yaml:1: scheduler: 'slrum' is not a choice; did you mean slurm"),
        ("scheduler: local\nssh: there", "this machine only"),
    ],
)
def test_a_wrong_profile_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        profiles.load(str(write("a.yaml", text)))


COMMANDS = [
    "tools: {setup: x}", "tools: {folder: .}", "tools: {commands: {squeue: x}}", "shell: x", "job_setup: x",
    "notify_command: x", "directives: {job-name: wrap}", "defaults: {setup: x}", "defaults: {env: {BASH_ENV: x}}",
    "preemptible: {native: {slurm: {wrap: x}}}", "exclusive: {files: {upload: ~/.ssh}}",
    "cpu_jobs: {setup: x}", "gpu_jobs: {env: {BASH_ENV: x}}", "work_folder: $(x)", "compute: {container_module: x}",
    "htcondor: {time_attributes: {x: 1s}}", "htcondor: {project_attribute: x}",
    *(f"{rules}: [{{name: a, native: {{wrap: x}}}}]" for rules in ("partitions", "qos", "routes", "limits")),
]  # fmt: skip
PLACES = ["ssh: elsewhere", "runs: /tmp/open", "htcondor: {schedds: elsewhere}"]


@pytest.mark.parametrize("field", COMMANDS + PLACES)
def test_someone_elses_profile_needs_trust_for_whatever_could_run(write, monkeypatch, home, field):
    text = f"scheduler: slurm\n{field}"
    write(".jobtui/profiles/local.yaml", text)
    write(".jobtui/profiles/indirect.yaml", "extends: ../../file.yaml")
    write(f"{OWN}/profiles/own.yaml", text)
    write("lab/lab.yaml", text)
    monkeypatch.setenv("JOBTUI_PATH", str(home / "lab"))
    chosen_by_the_user = [str(write("file.yaml", text)), "lab"]
    trust_once("indirect")  # but not the file that it extends
    for name in ["local", "indirect", *(chosen_by_the_user if field in COMMANDS else ())]:
        with pytest.raises(profiles.Untrusted) as refusal:
            profiles.load(name)
        assert refusal.value.commands.startswith(field.partition(":")[0])
    for name in ["own", *(chosen_by_the_user if field in PLACES else ())]:
        assert profiles.load(name).scheduler == "slurm"


@pytest.mark.parametrize(
    "line", ["ProxyCommand x", '"proxycommand"=x', "Match exec x", "PKCS11Provider x.so", "Include ${X}", "User a`x`"]
)
def test_an_ssh_config_needs_trust_only_if_it_could_run_something(write, home, line):
    write("config", f"Host h\n  Port 22\n  IdentityFile key\n# {line}\nInclude {home}/more")
    write("lab.yaml", "scheduler: slurm\nssh: {host: h, config: config}")
    assert profiles.load("lab.yaml").ssh.host == "h"
    write("more", line)
    with pytest.raises(profiles.Untrusted) as refusal:
        profiles.load("lab.yaml")
    profiles.trust(refusal.value.file, refusal.value.commands)
    assert profiles.load(f"../{home.name}/lab.yaml").ssh.host == "h"

    write(".ssh/config", line)
    assert profiles.load(str(write("own.yaml", "scheduler: slurm\nssh: {host: h, config: ~/.ssh/config}"))).ssh.host


def test_trust_holds_for_one_file_until_its_commands_change(write):
    write(".jobtui/a.yaml", "scheduler: slurm\njob_setup: one")
    write(".jobtui/b.yaml", "scheduler: slurm\njob_setup: one")
    with pytest.raises(profiles.Untrusted) as refusal:
        profiles.load("a")
    profiles.trust(refusal.value.file, refusal.value.commands)
    write(".jobtui/a.yaml", "scheduler: slurm\njob_setup: one\ngpus: [a100]")
    assert profiles.load("a").job_setup == "one"
    write(".jobtui/a.yaml", "scheduler: slurm\njob_setup: two")
    for name in "ab":
        with pytest.raises(profiles.Untrusted):
            profiles.load(name)


def test_the_first_profile_stays_the_default_when_a_second_is_added():
    for name in ("one", "two"):
        profiles.save(Profile(name, scheduler="slurm"))
        assert profiles.default_name() == "one"
    with pytest.raises(AlreadyExists):
        profiles.save(Profile("one", scheduler="htcondor"))


def test_what_is_stored_is_private_whatever_the_umask(home):
    before = os.umask(0)
    try:
        profiles.save(Profile("lab", scheduler="slurm"))
        templates.save(Profile("lab"), "train", "env: {TOKEN: x}")
        settings.remember("draft", {})
    finally:
        os.umask(before)
    made = [path for path in home.rglob("*") if "jobtui" in path.relative_to(home).parts]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in made} == {(True, 0o700), (False, 0o600)}


def test_a_failed_write_keeps_the_old_file(write, monkeypatch, home):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = write("kept.yaml", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_private(path, "new")
    assert [(file.name, file.read_text()) for file in home.iterdir()] == [("kept.yaml", "old")]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"version": 1}', '{"version": 2, "value": "x"}', "\udcff"])
def test_a_setting_that_is_damaged_or_too_new_is_not_set(home, text):
    settings.remember("theme", "dark")
    (home / ".local/state/jobtui/theme.json").write_text(text, errors="surrogateescape")
    assert settings.recall("theme") is None


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "", "a\nb", "x" * 300])
def test_a_name_cannot_leave_its_folder(name):
    for save in (lambda: profiles.save(Profile(name)), lambda: templates.save(Profile("lab"), name, "command: x")):
        with pytest.raises(InputError, match="cannot be a name"):
            save()
