"""One step of a spec as a CWL tool. Its sweep parameters are the tool's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from jobtui.model.errors import Problem
from jobtui.model.fields import value_at
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER

_NAMESPACES = {"cwltool": "http://commonwl.org/cwltool#", "arv": "http://arvados.org/cwl#"}
_NO_PLACE = """workdir throttle resources.nodes resources.tasks_per_node resources.exclusive resources.gpus.models
resources.gpus.exclude placement.account placement.qos placement.priority notify retry.attempts retry.memory_max
secrets container.mounts container.options mpi files.upload files.data software schedule native.slurm native.htcondor"""
_ANY_VERSION = "1.0"  # the CUDA hint must name a version and a capability


def tool(spec: Spec, script: str, parameters: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """`script` reads each parameter from its variable; `parameters` holds their defaults."""
    inputs: dict[str, Any] = {name: {"type": "string", "default": value} for name, value in parameters.items()}
    staged = {f"input_{number}": path for number, path in enumerate(spec.files.inputs, 1) if _is_one_file(path)}
    for name, path in staged.items():
        inputs[name] = {"type": "File", "default": {"class": "File", "location" if "://" in path else "path": path}}
    environment = {variables[name]: f"$(inputs.{name})" for name in parameters}
    environment |= {name: value for name, value in spec.env.items() if is_plain(value)}
    document = {
        "cwlVersion": "v1.2",
        "class": "CommandLineTool",
        "label": spec.name,
        "$namespaces": _NAMESPACES,
        "requirements": _filled(
            {
                "EnvVarRequirement": {"envDef": environment},
                "InitialWorkDirRequirement": {"listing": [f"$(inputs.{name})" for name in staged]},
                "ToolTimeLimit": {"timelimit": int(spec.resources.time or 0)},
                "NetworkAccess": {"networkAccess": bool(spec.container.image)},
            }
        ),
        "hints": _hints(spec),
        "baseCommand": ["sh" if spec.container.image else "bash", "-c", script],  # never read as an expression
    }
    outputs = {
        f"output_{number}": {
            "type": {"type": "array", "items": ["File", "Directory"]},
            "outputBinding": {"glob": _expression(output.path, parameters)},
        }
        for number, output in enumerate(spec.files.outputs, 1)
    }
    plain = {key: value for key, value in document.items() if value} | {"inputs": inputs, "outputs": outputs}
    return "#!/usr/bin/env cwl-runner\n" + yaml.dump(
        plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20
    )


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # CWL is YAML 1.2, where more is a number than in 1.1, so all but names are quoted.
        is_name = re.fullmatch(r"[A-Za-z$][\w:$]*", data, re.ASCII)
        is_block = "\n" in data and not re.search("[\x85\u2028\u2029]", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if is_block else None if is_name else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def is_plain(text: str) -> bool:
    """Whether CWL takes the text as it is."""
    return not re.search(r"\$[({]", text) and not PLACEHOLDER.search(text)


def _is_one_file(path: str) -> bool:
    return not re.search(r"[*?\[{]|^~|/$", path)


def _expression(text: str, parameters: Mapping[str, str]) -> str:
    if is_plain(text) or not (re.search(r"\$[({]", text) or parameters.keys() & set(PLACEHOLDER.findall(text))):
        return text
    escaped = re.sub(r"\\|\$(?=[({])", r"\\\g<0>", text)
    return PLACEHOLDER.sub(lambda match: f"$(inputs.{match[1]})" if match[1] in parameters else match[0], escaped)


def _filled(requirements: dict[str, dict[str, Any]]) -> dict[str, Any]:
    filled = {name: {key: value for key, value in fields.items() if value} for name, fields in requirements.items()}
    return {name: fields for name, fields in filled.items() if fields}


def _hints(spec: Spec) -> dict[str, Any]:
    resources, gpus, retry = spec.resources, spec.resources.gpus, spec.retry
    capability = gpus.capability or _ANY_VERSION
    cuda = {
        "cudaVersionMin": "{}.{}".format(*gpus.cuda.pair) if gpus.cuda else _ANY_VERSION,
        "cudaComputeCapability": list(map(str, capability)) if isinstance(capability, tuple) else str(capability),
        "cudaDeviceCountMin": gpus.wanted,
        "cudaDeviceCountMax": gpus.wanted,
        "cudaVram": int(gpus.memory or 0),
    }
    hints: dict[str, dict[str, Any]] = {
        "ResourceRequirement": {
            "coresMin": resources.cpus,
            "ramMin": int(resources.memory or 0),
            "outdirMin": int(resources.disk or 0),
        },
        "DockerRequirement": {"dockerPull": _docker_image(spec)},
        "cwltool:CUDARequirement": cuda if gpus.wanted else {},
        "arv:OutOfMemoryRetry": {
            "memoryRetryMultiplier": retry.memory_multiplier,
            "memoryErrorRegex": retry.memory_multiplier and retry.memory_pattern,
        },
        "arv:PartitionRequirement": {"partition": list(filter(None, spec.placement.partition.split(",")))},
        "arv:OutputCollectionProperties": {
            "outputProperties": {name: _expression(value, {}) for name, value in spec.labels.items()}
        },
    }
    preemptible = {"arv:UsePreemptible": {"usePreemptible": resources.preemptible}}
    return _filled(hints) | (preemptible if resources.preemptible is not None else {})


def _docker_image(spec: Spec) -> str:
    address = spec.container.address
    return address.removeprefix("docker://") if address.startswith("docker://") else ""


def losses(spec: Spec) -> Iterator[Problem]:
    for field in _NO_PLACE.split():
        if value_at(spec, field) != value_at(Spec(), field):
            yield Problem(field, "left out: a CWL tool has no place for it", "warning")
    if spec.container.image and not _docker_image(spec):
        yield Problem("container.image", "left out: CWL takes only Docker images", "warning")
    for path in spec.files.inputs:
        if not _is_one_file(path):
            yield Problem("files.inputs", f"left out: {path} does not name one file", "warning")
    if any(output.when != "success" for output in spec.files.outputs):
        yield Problem("files.outputs", "CWL collects outputs only after a success", "warning")
    if spec.resources.gpus.memory:
        yield Problem("resources.gpus.memory", "only Arvados knows cudaVram; cwltool --enable-ext refuses it", "note")
