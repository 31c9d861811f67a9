"""CWL's requirements and hints, with those of cwltool and Arvados, as fields of a spec."""

from __future__ import annotations

import posixpath

from jobtui.formats.builder import SpecBuilder
from jobtui.formats.cwl.commandline import Scope, text_of
from jobtui.formats.cwl.document import Documents
from jobtui.formats.entries import Branch
from jobtui.formats.expression import Value, as_text


class Requirements(dict[str, Branch]):
    """By class, without its namespace. One that is absent has no fields."""

    def __init__(self, absent: Branch, present: dict[str, Branch]) -> None:
        super().__init__(present)
        self.absent = absent

    def __missing__(self, name: str) -> Branch:
        return self.absent


def apply(needs: Requirements, documents: Documents, scope: Scope, builder: SpecBuilder) -> None:
    _resources(needs, scope, builder)
    _cuda(needs["CUDARequirement"], scope, builder)
    limit = needs["ToolTimeLimit"]["timelimit"] or needs["TimeLimit"]["timelimit"]
    if seconds := scope.amount(limit):
        builder.put("resources.time", f"{seconds}s", limit.where)
    image = needs["DockerRequirement"]["dockerPull"] or needs["DockerRequirement"]["dockerImageId"]
    builder.put("container.image", image.text(), image.where)
    if preemptible := needs["UsePreemptible"]["usePreemptible"]:
        builder.put("resources.preemptible", as_text(scope.optional(preemptible)), preemptible.where)
    partition = needs["PartitionRequirement"]["partition"]
    builder.put("placement.partition", ",".join(item.text() for item in partition), partition.where)
    if "OutOfMemoryRetry" in needs:
        _memory_retry(needs["OutOfMemoryRetry"], scope, builder)
    _labels_and_variables(needs, documents, scope, builder)
    for item in needs["InitialWorkDirRequirement"]["listing"]:
        _stage(item, scope, builder)


def _memory_retry(retry: Branch, scope: Scope, builder: SpecBuilder) -> None:
    multiplier = (retry["memoryRetryMultiplier"] or retry["memoryRetryMultipler"]).number(0) or 2
    builder.put("retry.memory_multiplier", str(multiplier), retry.where)
    builder.put("retry.memory_pattern", retry["memoryErrorRegex"].text(), retry.where)
    if not builder.get("resources.memory"):
        builder.put("resources.memory", f"{scope.names['runtime']['ram']}M")


def _labels_and_variables(needs: Requirements, documents: Documents, scope: Scope, builder: SpecBuilder) -> None:
    for name, entry in documents.keyed(needs["OutputCollectionProperties"]["outputProperties"], "propertyName").items():
        value = text_of(scope.required(entry["propertyValue"] if isinstance(entry.plain, dict) else entry))
        if (text := scope.symbols.literal(value)) is None:
            builder.notes.add(entry.where, name, "left out: a label cannot wait for an input's value")
        else:
            builder.put("labels", {name: text}, entry.where)
    for name, entry in documents.keyed(needs["EnvVarRequirement"]["envDef"], "envName").items():
        value = text_of(scope.required(entry["envValue"] if isinstance(entry.plain, dict) else entry))
        builder.export(name, value, scope.symbols, entry.where)


def _resources(needs: Requirements, scope: Scope, builder: SpecBuilder) -> None:
    asked = needs["ResourceRequirement"]
    amounts = {}
    for name, default in (("cores", 1), ("ram", 256), ("tmpdir", 1024), ("outdir", 1024)):
        amounts[name] = scope.amount(asked[f"{name}Min"] or asked[f"{name}Max"]) or 0
        scope.names["runtime"][f"{name}Size" if name.endswith("dir") else name] = amounts[name] or default
    cache = scope.amount(needs["RuntimeConstraints"]["keep_cache"]) or 0
    if needs["KeepCacheTypeRequirement"]["keepCacheType"].text() == "disk_cache":
        amounts["tmpdir"] += cache
    elif cache:
        amounts["ram"] = scope.names["runtime"]["ram"] + cache
    disk = amounts["tmpdir"] + amounts["outdir"]
    for field, amount, unit in (("cpus", amounts["cores"], ""), ("memory", amounts["ram"], "M"), ("disk", disk, "M")):
        if amount:
            builder.put(f"resources.{field}", f"{amount}{unit}", asked.where)


def _cuda(cuda: Branch, scope: Scope, builder: SpecBuilder) -> None:
    if not cuda:
        return
    least = cuda["cudaDeviceCountMin"] or cuda["deviceCountMin"]
    most = cuda["cudaDeviceCountMax"] or cuda["deviceCountMax"]
    builder.put("resources.gpus.count", str(scope.amount(least) or scope.amount(most) or 1), cuda.where)
    builder.put("resources.gpus.cuda", cuda["cudaVersionMin"].text(), cuda["cudaVersionMin"].where)
    capability = cuda["cudaComputeCapability"] or cuda["cudaComputeCapabilityMin"]
    versions = [item.text() for item in capability]
    builder.put("resources.gpus.capability", versions[0] if len(versions) == 1 else versions, capability.where)
    if memory := scope.amount(cuda["cudaVram"]):
        builder.put("resources.gpus.memory", f"{memory}M", cuda["cudaVram"].where)


def _stage(item: Branch, scope: Scope, builder: SpecBuilder) -> None:
    """One entry of the working folder: a link to a file, a copy of it, or a file with the given text."""
    if item["class"]:
        content = scope.values.typed(item, [])
    else:
        content = scope.optional(item["entry"] if isinstance(item.plain, dict) else item)
    name, word = scope.optional(item["entryname"]), scope.symbols.word
    if isinstance(name, str) and posixpath.dirname(name):
        builder.add_line("setup", f"mkdir -p -- {word(posixpath.dirname(name))}")
    if isinstance(content, str) and isinstance(name, str):
        ending = "\n" if str(item["entry"].plain).endswith("\n") and not content.endswith("\n") else ""
        builder.add_line("setup", f"printf %s {word(content + ending)} > {word(name)}")
        return
    files: list[Value] = content if isinstance(content, list) else [content]
    for file in filter(None, files):
        if not isinstance(file, dict) or "basename" not in file:
            item.lose(builder.notes, "left out: neither a file nor text with a name")
            continue
        target = name if isinstance(name, str) else file["basename"]
        program = "cp -R" if item["writable"].flag() else "ln -sfn"
        source = word(text_of(file))
        builder.add_line("setup", f"[ {source} -ef {word(target)} ] || {program} -- {source} {word(target)}")
        file |= {"path": target, "basename": posixpath.basename(target)}  # the command now sees the staged file
