"""What an HTCondor pool has free now, and a profile from what it says of itself."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from jobtui.model.errors import ClusterError
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Inventory, Node, shapes, take_stock
from jobtui.model.profile import HTCondorSite, Profile
from jobtui.model.text import one_line
from jobtui.model.units import Size, Version

Ad = dict[str, str]  # by lower-case attribute, with strings unquoted

# A dynamic slot is part of its parent, and a backfill slot offers the same hardware a second time.
_WHOLE_SLOTS = "DynamicSlot =!= true && BackfillSlot =!= true"
_HAS_GPUS = "(TotalSlotGPUs > 0 || GPUs > 0)"
_ATTRIBUTES = (
    "Machine", "State", "Cpus", "Memory", "TotalSlotCpus", "TotalSlotMemory", "FileSystemDomain", "HasContainer",
)  # fmt: skip


class Pool(Protocol):
    def machines(self, attributes: Sequence[str], constraint: str = "true") -> list[list[str]]: ...
    def machine_ads(self, constraint: str) -> str: ...
    def setting(self, name: str) -> str: ...
    def version(self) -> str: ...


def inventory(client: Pool) -> Inventory:
    slots = _slots(client)
    by_machine: dict[str, list[Node]] = {}
    for node in map(_node, slots):
        by_machine.setdefault(node.name, []).append(node)
    stock = take_stock([_machine(parts) for parts in by_machine.values()], {"": None})
    devices = [device for slot in slots for device in _devices(slot).values()]
    return replace(stock, models=tuple(_model(row.name, devices) for row in stock.gpus if row.name))


def _machine(slots: Sequence[Node]) -> Node:
    """A machine's slots as one."""
    cpus_free, cpus = sum(slot.cpus_free for slot in slots), sum(slot.cpus for slot in slots)
    is_up = any(slot.is_up for slot in slots)
    use = "idle" if cpus_free == cpus else "mixed" if cpus_free else "busy"
    return Node(
        partitions=("",),
        cpus_free=cpus_free,
        cpus=cpus,
        memory_free=sum(slot.memory_free for slot in slots),
        memory=sum(slot.memory for slot in slots),
        gpus_free=dict(sum((Counter(slot.gpus_free) for slot in slots), Counter[str]())),
        gpus=dict(sum((Counter(slot.gpus) for slot in slots), Counter[str]())),
        name=slots[0].name,
        state=use if is_up else slots[0].state,
        is_up=is_up,
    )


def discover(client: Pool) -> Profile:
    slots = _slots(client)
    nodes = [_node(slot) for slot in slots]
    devices = [device for slot in slots for device in _devices(slot).values()]
    models = tuple(_model(row.name, devices) for row in take_stock(nodes, {}).gpus if row.name)
    is_new = [("availablegpus" in slot or "gpus_devicename" in slot) for slot in slots if _devices(slot)]
    domain = client.setting("FILESYSTEM_DOMAIN").strip().lower()
    shares_files = [slot.get("filesystemdomain", "").lower() == domain for slot in slots]
    version = re.search(r"\d+\.\d+\.\d+", client.version())
    return Profile(
        scheduler="htcondor",
        scheduler_version=version[0] if version else "",
        max_batch=_number(client.setting("MAX_JOBS_PER_SUBMISSION")) or None,
        gpu_request=("require_gpus" if _mostly(is_new) else "CUDADeviceName") if models else None,
        gpus=models,
        partitions=tuple(shapes(nodes)),
        htcondor=HTCondorSite(
            shared_filesystem=_mostly(shares_files) if slots else None,
            containers=any(slot.get("hascontainer", "").lower() == "true" for slot in slots) if slots else None,
        ),
    )


def _mostly(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) >= len(votes)


def _slots(client: Pool) -> list[Ad]:
    """Slots with GPUs are read whole, since each device is an attribute whose name cannot be known beforehand."""
    rows = client.machines(_ATTRIBUTES, f"{_WHOLE_SLOTS} && {_HAS_GPUS} =!= true")
    plain = [dict(zip(map(str.lower, _ATTRIBUTES), row, strict=False)) for row in rows]
    text = client.machine_ads(f"{_WHOLE_SLOTS} && {_HAS_GPUS}")
    slots = plain + parse_ads(text)
    if text.strip() and not slots:
        raise ClusterError(f"condor_status printed what jobtui cannot read: {one_line(text.strip())[:80]}")
    return slots


def parse_ads(text: str) -> list[Ad]:
    """Ads as `condor_status -long` prints them."""
    blocks = (re.findall(r"^(\w+) = (.*?)\s*$", block, re.MULTILINE) for block in re.split(r"\n\s*\n", text))
    return [_ad(pairs) for pairs in blocks if pairs]


def _ad(pairs: list[tuple[str, str]]) -> Ad:
    return {name.lower(): value.strip().strip('"') for name, value in pairs}


def _number(text: str) -> int:
    return int(match[0]) if (match := re.match(r"[0-9]{1,15}", text.strip())) else 0


def _devices(slot: Ad) -> dict[str, Ad]:
    """Each GPU's properties by its id, from a nested ad, else attributes with its own prefix, else the slot's."""
    count = min(max(_number(slot.get("totalslotgpus", "")), _number(slot.get("gpus", ""))), 1024)
    ids = [re.sub(r"\W", "_", name.strip().lower()) for name in slot.get("assignedgpus", "").split(",") if name.strip()]
    devices = {}
    for name in [*dict.fromkeys(ids), *(f"#{n}" for n in range(count))][:count]:
        device: Ad = {}
        for prefix in ("ocl_", "cuda", "gpus_", name):
            device |= {key.removeprefix(prefix): value for key, value in slot.items() if key.startswith(prefix)}
        devices[name] = device | _ad(re.findall(r'(\w+) = ("[^"]*"|[^;\]]*)', slot.get(f"gpus_{name}", "")))
    return devices


def models_held(slot: Ad) -> dict[str, int]:
    """The GPUs of a slot that runs a job."""
    return dict(Counter(device.get("devicename", "") for device in _devices(slot).values()))


def _node(slot: Ad) -> Node:
    is_free = slot.get("state") in ("Unclaimed", "Backfill")
    cpus, memory = _number(slot.get("cpus", "")), _number(slot.get("memory", ""))
    models = {name: device.get("devicename", "") for name, device in _devices(slot).items()}
    offered = re.findall(r"gpus_(\w+)", slot.get("availablegpus", "").lower())
    free = [name for name in offered if name in models] or list(models)[: _number(slot.get("gpus", ""))]
    return Node(
        partitions=("",),
        cpus_free=cpus if is_free else 0,
        cpus=_number(slot.get("totalslotcpus", "")) or cpus,
        memory_free=memory if is_free else 0,
        memory=_number(slot.get("totalslotmemory", "")) or memory,
        gpus_free=dict(Counter(models[name] for name in free)) if is_free else {},
        gpus=dict(Counter(models.values())),
        name=slot.get("machine", ""),
        state=slot.get("state", "").lower(),
        is_up=slot.get("state") not in ("Owner", "Drained"),
    )


def _model(name: str, devices: Sequence[Ad]) -> GpuModel:
    """The best that any such device offers: HTCondor checks each one when it matches a job."""
    alike = [device for device in devices if device.get("devicename") == name]
    memory = max(_number(device.get("globalmemorymb", "")) for device in alike)
    cuda = max(_number(device.get("maxsupportedversion", "")) for device in alike)
    capability = re.fullmatch(r"\d{1,3}(\.\d)?0*", alike[0].get("capability", ""))
    return GpuModel(
        name=name,
        memory=Size(memory) if memory else None,
        capability=Version(f"{float(capability[0]):.1f}") if capability else None,
        cuda=Version(f"{cuda // 1000}.{cuda % 1000 // 10}") if cuda else None,
    )
