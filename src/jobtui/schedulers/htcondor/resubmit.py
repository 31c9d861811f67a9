"""A job ad as a submit file. HTCondor keeps no copy of the one that was submitted."""

from __future__ import annotations

from jobtui.schedulers.htcondor.client import literal

_COMMANDS = {
    "Cmd": "executable",
    "Args": "arguments",
    "Arguments": "arguments",
    "Env": "environment",
    "Environment": "environment",
    "In": "input",
    "TransferInput": "transfer_input_files",
    "TransferOutput": "transfer_output_files",
    "ContainerImage": "container_image",
    "DockerImage": "docker_image",
    "RequestGpus": "request_gpus",
    "AcctGroup": "accounting_group",
    "NotifyUser": "notify_user",
}
_NEW_SYNTAX = ("Arguments", "Environment")
ATTRIBUTES = tuple(_COMMANDS)


def submit_file(values: list[str]) -> str:
    """`values` are those of ATTRIBUTES."""
    lines = []
    for (attribute, command), value in zip(_COMMANDS.items(), values, strict=True):
        if value not in ("", "undefined", "error", "/dev/null"):
            text = '"' + value.replace('"', '""') + '"' if attribute in _NEW_SYNTAX else value.replace('"', '\\"')
            lines.append(f"{command} = {literal(' '.join(text.splitlines()))}\n")
    return "".join(lines) + "queue\n"
