"""Scalars in TensorBoard's event files: records of protocol buffers, each between a length and a checksum."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import lru_cache

from jobtui.formats.metrics.base import Parser, Record

LARGEST_EVENT = 2**16  # bytes; a larger one is a picture or a graph, and is passed over without being kept
_HEAD, _TAIL = 12, 4
_STEP, _SUMMARY = 2, 5  # fields of an Event
_TAG, _SIMPLE_VALUE, _TENSOR = 1, 2, 8  # of a summary's Value
_TYPE, _CONTENT, _FLOATS, _DOUBLES = 1, 4, 5, 6  # of a tensor
_LAYOUTS: dict[object, str] = {1: "<f", 2: "<d"}  # by a tensor's type
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type


class EventsParser(Parser):
    prefix = ""  # of each name, where only the file's folder tells training from validation
    _rest = b""
    _to_skip = _events = 0
    _is_lost = False

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        if not self._is_lost:
            self.keep(self._records(data))

    def _records(self, new: bytes) -> Iterator[Record]:
        data, at = self._rest + new, self._to_skip
        while at + _HEAD <= len(data):
            length, checksum = struct.unpack_from("<QI", data, at)
            if checksum != _masked_crc(data[at : at + 8]):
                self.problem, self._is_lost = f"it is damaged after {self._events:,} events", True
                return
            end = at + _HEAD + length + _TAIL
            if length <= LARGEST_EVENT:
                if end > len(data):
                    break
                self._events += 1
                if scalars := self._scalars(data[at + _HEAD : end - _TAIL]):
                    yield self._events, scalars
            at = end
        self._rest, self._to_skip = data[at:], max(0, at - len(data))

    def _scalars(self, data: bytes) -> dict[str, float]:
        try:
            event, found = dict(_fields(data)), {}
            for _, each in _fields(event.get(_SUMMARY)):
                value = dict(_fields(each))
                if isinstance(tag := value.get(_TAG), bytes) and (number := _number(value)) is not None:
                    found[self.prefix + tag.decode(errors="replace")] = number
        except (IndexError, KeyError, struct.error):
            self.problem = f"its event {self._events:,} is damaged"
            return {}
        step = event.get(_STEP, 0)
        return found | {"step": float(step)} if found and isinstance(step, int) else found


def _number(value: dict[int, int | bytes]) -> float | None:
    tensor = dict(_fields(value.get(_TENSOR)))
    layout = "<f" if _SIMPLE_VALUE in value else _LAYOUTS.get(tensor.get(_TYPE))
    data = value.get(_SIMPLE_VALUE) or tensor.get(_CONTENT) or tensor.get(_FLOATS) or tensor.get(_DOUBLES)
    if not layout or not isinstance(data, bytes) or len(data) != struct.calcsize(layout):
        return None
    [number] = struct.unpack(layout, data)
    return float(f"{number:.7g}" if layout == "<f" else number)  # or 0.3 would read 0.30000001192


def _fields(message: int | bytes | None) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while isinstance(message, bytes) and at < len(message):
        key, at = _varint(message, at)
        if key & 7 == 0:
            number, at = _varint(message, at)
            yield key >> 3, number
        else:
            size, at = _varint(message, at) if key & 7 == 2 else (_FIXED_SIZES[key & 7], at)
            yield key >> 3, message[at : at + size]
            at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


@lru_cache(maxsize=1024)
def _masked_crc(data: bytes) -> int:
    """CRC-32C, turned and shifted as the format has it."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
