"""Invariants that invaria found, as one function of assertions for each point.

Call one with the values at its point, or call `install()` to check every call from then on.
"""

import contextlib
import enum
import functools
import inspect
import itertools
import math
import pkgutil
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

Check = Callable[..., Any]
POINTS: dict[str, Check] = {}

# A fact says nothing where one of its values is missing.
_where_defined = contextlib.suppress(
    AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError
)


def _point(name: str) -> Callable[[Check], Check]:
    return lambda check: POINTS.setdefault(name, check)


def _known(value: Any) -> Any:
    if not isinstance(value, (int, float)):
        raise TypeError("not a number")
    return value


def _text(value: Any) -> str:
    return value.name if isinstance(value, enum.Enum) else _string(value)


def _string(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, (bytes, bytearray)) else str.__str__(value)


def _type(value: Any) -> str:
    scalars: dict[Any, str] = {
        bool: "bool",
        int: "int",
        float: "float",
        str: "string",
        (bytes, bytearray): "bytes",
        type(None): "null",
    }
    names = (
        name
        for kind, name in scalars.items()
        if isinstance(value, kind) and not isinstance(value, enum.Enum)
    )
    return next(names, type(value).__qualname__.replace("<locals>.", ""))


def _identity(value: Any) -> Any:
    """Equal numbers, and equal strings, count as one object."""
    return value if isinstance(value, (int, float, str, bytes)) else (id(value),)


def _identities(values: list[Any]) -> list[Any]:
    return [_identity(value) for value in values]


def _items(collection: Any, *fields: str) -> list[Any]:
    """The elements, or one field of each. Those of a map are its keys, which have a `value`."""
    if not isinstance(collection, (list, tuple, deque, set, frozenset, dict)):
        raise TypeError("not a collection")
    items = list(collection)
    if isinstance(collection, (set, frozenset, dict)):
        items.sort(key=lambda item: (_type(item), _identity(item)))
    if isinstance(collection, dict) and fields[:1] == ("value",):
        items, fields = [dict.__getitem__(collection, key) for key in items], fields[1:]
    return [functools.reduce(getattr, fields, item) for item in items]


def _chain(node: Any, link: str) -> list[Any]:
    nodes: dict[int, Any] = {}
    kind = type(node)
    while node is not None and type(node) is kind and id(node) not in nodes:
        nodes[id(node)] = node
        node = getattr(node, link)
    return list(nodes.values())


def _slice(items: list[Any], first: int, last: int) -> list[Any]:
    if not 0 <= first <= last + 1 <= len(items):
        raise IndexError(first)
    return items[first : last + 1]


def _at(items: list[Any], index: int) -> Any:
    return _slice(items, index, index)[0]


def _pairs(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    return itertools.pairwise(items)


def _occurs(part: list[Any], whole: list[Any]) -> bool:
    return any(whole[at : at + len(part)] == part for at in range(len(whole) + 1))


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _log2(value: int) -> int:
    return math.floor(value).bit_length() - 1


def _is_power(base: int, value: int, start: int) -> bool:
    while 0 < abs(start) < abs(value):
        start *= base
    return start == value


def _remember(values: dict[str, Callable[[], Any]]) -> dict[str, Any]:
    known = {}
    for name, value in values.items():
        with _where_defined:
            known[name] = value()
    return known


def _checked(function: Check, name: str) -> Check:
    signature = inspect.signature(function)

    def run(label: str, values: dict[str, Any]) -> Any:
        check = POINTS.get(f"{name}:::{label}", lambda: {})
        known = inspect.unwrap(function).__globals__ | values
        return check(
            *(known.get(own, known.get(own[:-1])) for own in inspect.signature(check).parameters)
        )

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            return function(*arguments, **keywords)
        bound.apply_defaults()
        values = {**bound.arguments, "orig_": bound.arguments.get("orig")}
        values["orig"] = run("ORIG", values)
        # A precondition is that of the calls that returned, so one that raises may break it.
        broken = None
        try:
            run("ENTER", values)
        except AssertionError as error:
            broken = error
        try:
            result = function(*arguments, **keywords)
        except Exception as exception:
            run("THROW", {**values, "exception": exception})
            raise
        if broken:
            raise broken
        run("EXIT", {**values, "return": result})
        return result

    return wrapper


def install() -> None:
    """Has each plain function and method of the report check its contract when it is called."""
    for name in {
        point.rpartition(":::")[0] for point in POINTS if point.endswith((":::ENTER", ":::EXIT"))
    }:
        path, _, own = name.partition("(")[0].rpartition(".")
        try:
            owner = pkgutil.resolve_name(path)
        except (AttributeError, ImportError, ValueError):
            continue
        function = vars(owner).get(own)
        lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        if inspect.isfunction(function) and not any(has(inspect.unwrap(function)) for has in lazy):
            setattr(owner, own, _checked(function, name))
