"""Does what a recorder might disturb, and prints what it sees."""

import asyncio
import contextlib
import multiprocessing
import sys
import threading
import warnings
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

ticks = 0


def loud(*_arguments: object) -> Any:
    print("an operator was called")
    return 0


class Loud(type):
    __hash__ = __eq__ = loud


class Trap(metaclass=Loud):
    __len__ = __iter__ = __repr__ = __bool__ = __hash__ = __eq__ = __getattr__ = loud
    doubled = property(loud)

    def __init__(self) -> None:
        self.count = 0

    def touch(self, other: object) -> None:
        self.count += other is not None


class Items(list[int]):
    __len__ = __iter__ = __getitem__ = loud


@dataclass(slots=True)
class Node:
    value: int
    next: "Node | None"


def length(node: Node | None) -> int:
    """Counts the nodes."""
    return 1 + length(node.next) if node else 0


def describe(shape: object) -> bool:
    return isinstance(shape, Node)


def tick() -> None:
    global ticks
    ticks += 1


def square(x: int) -> int:
    return x * x


def squares() -> None:
    for x in range(50):
        square(x)


async def later(x: int) -> int:
    await asyncio.sleep(0)
    return 3 * x


async def together() -> int:
    return sum(await asyncio.gather(*map(later, range(40))))


def countdown(n: int) -> Iterator[int]:
    while n:
        yield n
        n -= 1


def own_names(a: int) -> list[str]:
    return sorted(locals())


def is_freed() -> bool:
    trap = Trap()
    reference = weakref.ref(trap)
    for _ in range(2):
        with contextlib.suppress(KeyError):
            unset = {0: 0}[1]
            print(unset)
    for _ in range(2):
        trap.touch(None)
    del trap
    return reference() is None


def endless(n: int) -> int:
    return endless(n + 1)


def warn() -> None:
    warnings.warn("from the caller", stacklevel=2)


def fail(n: int) -> int:
    try:
        return 1 // n
    finally:
        print("tidied")


if __name__ == "__main__":
    sys.settrace(None)
    sys.setprofile(None)
    Trap().touch(Items([1, 2]))
    chain = Node(1, Node(2, Node(3, None)))
    print(length(chain), length.__doc__, describe(chain), describe(Trap()))
    tick()
    print(asyncio.run(together()), list(countdown(3)), own_names(1), is_freed(), sys.path)
    contexts: list[Any] = [multiprocessing.get_context(way) for way in ("fork", "spawn")]
    workers = [context.Process(target=squares) for context in contexts]
    workers += [threading.Thread(target=squares) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    with contextlib.suppress(RecursionError):
        endless(0)
    warn()
    fail(0)
