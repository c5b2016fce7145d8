"""Reads values without running any of the program's code, and sends them to invaria."""

import _socket
import marshal
import os
from _thread import RLock  # type: ignore[attr-defined]
from collections import deque
from collections.abc import Callable, Iterable
from enum import Enum
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

LIMITS = os.environ["INVARIA_LIMITS"].split()
DEPTH, MAX_ELEMENTS, MAX_TEXT, SAMPLE, BUDGET, SELECTING = map(int, LIMITS)
ADDRESS = os.environ["INVARIA_CHANNEL"]
# pytest keeps the name of the running test here. This table is the one behind `os.environ`.
ENVIRONMENT: dict[bytes, object] = vars(os.environ)["_data"]
TEST = b"PYTEST_CURRENT_TEST"
# The depth of an element: its fields are read, but nothing that they refer to.
ELEMENT = -2
# An object that is used as a dictionary has no end of shapes.
MAX_SHAPES = 64

Reader = Callable[[Any, int], object]


class Socket(_socket.socket):
    def __del__(self) -> None:
        """It stays open to the end, which is no cause for a warning."""


class Channel:
    """This process's connection. Each sample is written at once, so a crash loses none."""

    flags = getattr(_socket, "MSG_NOSIGNAL", 0)

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock = RLock()
        self.socket: Socket | None = None
        self.is_asking = False

    def send(self, data: bytes) -> Socket:
        with self.lock:
            if not self.socket:
                self.socket = Socket(_socket.AF_UNIX)
                self.socket.setblocking(True)
                self.socket.connect(ADDRESS)
            self.socket.sendall(data, self.flags)
            return self.socket

    def ask(self, *question: Any) -> list[str]:
        with self.lock:
            if self.is_asking:
                raise OSError("a finaliser or a signal handler came between question and answer")
            self.is_asking = True
            try:
                socket, answer = self.send(marshal.dumps(question, 2)), b""
                while len(answer) < 4 + int.from_bytes(answer[:4], "little"):
                    if not (part := socket.recv(1 << 16)):
                        raise OSError("invaria has gone")
                    answer += part
                return answer[4:].decode().splitlines()
            finally:
                self.is_asking = False


channel = Channel()
# The modules whose classes, and their subclasses, are looked into.
watched_modules: set[str] = set()
# By the identity of the type, since a metaclass may define its hash. The reader keeps it alive.
readers: dict[int, Reader] = {id(type(...)): lambda _value, _depth: ...}


def read(value: Any, depth: int) -> Any:
    """The form of `value` on the wire. Below depth 0, a collection is not opened."""
    kind = type(value)
    if kind is int or value is None or kind is float or kind is bool:
        return value
    return (readers.get(id(kind)) or new_reader(kind))(value, depth)


def describe(kind: type, name: str) -> Any:
    return vars(type)[name].__get__(kind)


def shape(form: str, kind: type, fields: Iterable[str] = ()) -> tuple[int, list[str]]:
    number, *kept = channel.ask("shape", form, describe(kind, "__qualname__"), list(fields), [])
    return int(number), kept


def new_reader(kind: type) -> Reader:
    reader = readers[id(kind)] = choose_reader(kind)
    vars(reader)["kind"] = kind
    return reader


def choose_reader(kind: type) -> Reader:
    bases = describe(kind, "__mro__")
    members = {k: v for base in reversed(bases) for k, v in describe(base, "__dict__").items()}
    if issubclass(kind, Enum):
        number = shape("enum", kind)[0]
        return lambda value, _: (number, object.__getattribute__(value, "_name_") or ...)
    if issubclass(kind, int):
        return lambda value, _: int.__index__(value)
    if issubclass(kind, float):
        return lambda value, _: float.__float__(value)
    if issubclass(kind, str):
        return text_reader(kind, str.__len__, str.__str__)
    if issubclass(kind, bytes):
        return text_reader(kind, bytes.__len__, bytes.__bytes__)
    if issubclass(kind, bytearray):
        return text_reader(kind, bytearray.__len__, bytearray.copy)
    if issubclass(kind, tuple) and type(members.get("_fields")) is tuple:
        return record_reader(kind, members["_fields"])
    for base in list, tuple, deque, set, frozenset, dict:
        if issubclass(kind, base):
            return collection_reader(kind, base)
    modules = [describe(base, "__dict__").get("__module__") for base in bases]
    if watched_modules.intersection(name for name in modules if type(name) is str):
        return object_reader(kind, members)
    number = shape("record", kind)[0]
    return lambda value, _: (number, id(value))


def text_reader(kind: type, size: Callable[[Any], int], plain: Callable[[Any], object]) -> Reader:
    long = shape("text", kind)[0]
    return lambda value, _: plain(value) if size(value) <= MAX_TEXT else (long, 0, size(value))


def read_all(values: Iterable[object], depth: int) -> list[object]:
    return [value if type(value) is int else read(value, depth) for value in list(values)]


def collection_reader(kind: type, base: Any) -> Reader:
    number = shape({set: "set", frozenset: "set", dict: "map"}.get(base, "list"), kind)[0]

    def reader(value: Any, depth: int) -> object:
        if depth < 0:
            return number, id(value)
        size = base.__len__(value)
        if size > MAX_ELEMENTS:
            return number, id(value), size
        inner = ELEMENT if depth else -1
        if base is dict:
            keys = read_all(dict.keys(value), -1)
            return number, id(value), size, keys, read_all(dict.values(value), inner)
        return number, id(value), size, read_all(base.__iter__(value), inner)

    return reader


def record_reader(kind: type, names: tuple[str, ...]) -> Reader:
    number, kept = shape("record", kind, names)
    places = [names.index(name) for name in kept]

    def reader(value: Any, depth: int) -> object:
        if depth in (0, -1):
            return number, id(value)
        inner = max(depth - 1, -1)
        return number, id(value), *[read(tuple.__getitem__(value, at), inner) for at in places]

    return reader


def object_reader(kind: type, members: dict[str, Any]) -> Reader:
    slots = {k: v for k, v in members.items() if type(v) is MemberDescriptorType}
    own: Any = members.get("__dict__")
    has_dictionary = type(own) is GetSetDescriptorType
    shapes: dict[tuple[str, ...], tuple[int, list[str]]] = {(): shape("object", kind)}
    bare = shapes[()][0]
    link: Any = None
    # The test in which a chain was too long. It is not walked again there.
    long_in: object = ...

    def fields_of(value: object) -> dict[str, Any]:
        fields: dict[str, Any] = own.__get__(value) if has_dictionary else {}
        if slots:
            fields = dict(fields)
            for name, slot in slots.items():
                try:
                    fields[name] = slot.__get__(value)
                except AttributeError:
                    pass
        return fields

    def reader(value: Any, depth: int) -> object:
        nonlocal link, long_in
        if depth in (0, -1):
            return bare, id(value)
        fields = fields_of(value)
        names = tuple(dict.keys(fields))
        if names not in shapes:
            if len(shapes) > MAX_SHAPES:
                return bare, id(value)
            shapes[names] = shape("object", kind, [name for name in names if type(name) is str])
            link = link or next((n for n in shapes[names][1] if n.strip("_") == "next"), None)
        number, kept = shapes[names]
        inner = depth - 1 if depth > 0 else -1
        form = [number, id(value)]
        for name in kept:
            field = dict.get(fields, name)
            form.append(field if type(field) is int else read(field, inner))
            if type(field) is kind and not link:
                link = name
        if link in kept and depth > 0:
            nodes: dict[int, object] = {}
            is_long = long_in is ENVIRONMENT.get(TEST)
            while type(value) is kind and id(value) not in nodes and not is_long:
                nodes[id(value)] = reader(value, ELEMENT)
                value = dict.get(fields_of(value), link)
                is_long = len(nodes) > MAX_ELEMENTS
            long_in = ENVIRONMENT.get(TEST) if is_long else long_in
            return *form, kept.index(link), ... if is_long else list(nodes.values())
        return tuple(form)

    return reader
