"""Takes the calls that are put into the watched functions, and chooses which become samples."""

import builtins
import marshal
import sys
from collections.abc import Iterable
from itertools import count
from typing import Any

from invaria_values import BUDGET, DEPTH, ENVIRONMENT, SAMPLE, TEST, channel, describe, read

ENTRY, THROW, FIRST_EXIT = 0, 1, 2
# What all the samples of this process have cost.
spent = 0


class Place:
    """A function or a loop, which is watched ever more seldom once it is hot."""

    depth = DEPTH

    def __init__(self, function: int) -> None:
        self.function = function
        self.visits = self.due = self.cost = self.last_cost = self.allowance = 0
        self.test: object = None

    def is_due(self) -> bool:
        visit = self.visits
        self.visits += 1
        if visit < SAMPLE if SAMPLE else self.cost < BUDGET or visit < 100:
            return True
        # A stress test must not hide the tests after it, which have the rare cases.
        if not SAMPLE and ENVIRONMENT.get(TEST) is not self.test:
            self.test, self.allowance = ENVIRONMENT.get(TEST), BUDGET // 64
        if self.allowance > 0:
            return True
        if visit < self.due:
            return False
        if self.due == 0:
            report("sampled", self.function)
        gap = 2 * visit // SAMPLE if SAMPLE else self.cost * (4 + self.last_cost // 32) // BUDGET
        self.due = visit + 1 + (visit * 2654435761 >> 16) % gap
        return True

    def sample(self, place: int, call: int, values: Iterable[object], *rest: Any) -> None:
        global spent
        try:
            depth = self.depth
            forms = [value if type(value) is int else read(value, depth) for value in values]
            data = marshal.dumps((self.function, place, call, *forms, *rest), 2)
            self.last_cost = 4 * max(len(data) - 96, 1)
            self.cost += self.last_cost * (1 + spent // BUDGET)
            self.allowance -= self.last_cost
            spent += self.last_cost
            channel.send(data)
        except Exception as error:
            # The stack or the memory is full, or invaria has gone, unless a signal handler raised it.
            trace = error.__traceback__
            while trace and trace.tb_frame.f_code.co_filename == "<invaria>":
                trace = trace.tb_next
            if trace:
                raise


class Inner(Place):
    """A loop head or a `yield`. Locals are many, so they are read one reference less deeply."""

    depth = min(DEPTH, max(DEPTH - 1, 1))

    def __init__(self, function: int, code: int, is_used: list[bool]) -> None:
        super().__init__(function)
        self.code = code
        self.is_used = None if all(is_used) else is_used

    def visit(self, values: Iterable[object]) -> None:
        if self.is_due():
            # Of the locals that a loop does not use, only the numbers may bear on it.
            if self.is_used:
                values = [
                    value if is_used or type(value) is int or type(value) is float else ...
                    for value, is_used in zip(values, self.is_used)
                ]
            self.sample(self.code, 0, values)


class Function(Place):
    def __init__(self, number: int, shared: list[str], last_line: int) -> None:
        super().__init__(number)
        self.shared = shared
        self.last_exit = FIRST_EXIT + last_line
        self.is_constructor = False
        self.is_secret = False
        self.has_result = False
        self.inner: list[Inner] = []


functions: dict[int, Function] = {}
# A function that was pickled in another process.
unknown = Function(0, [], 0)
call_numbers = count(1)


def report(*message: Any) -> None:
    try:
        channel.send(marshal.dumps(message, 2))
    except OSError:
        pass


class Call:
    """One call of a watched function, whose body stands in `with Call(number, arguments)`."""

    __slots__ = "function", "arguments", "number", "scope", "exit", "result"

    def __init__(self, number: int, arguments: tuple[object, ...]) -> None:
        function = self.function = functions.get(number, unknown)
        self.number = 0
        if function is not unknown and function.is_due():
            self.number = next(call_numbers)
            self.arguments = arguments
            self.exit = function.last_exit
            self.result: object = None
            if function.is_constructor:
                arguments = ..., *arguments[1:]
            if function.shared:
                self.scope = sys._getframe(1).f_globals
                arguments += self.shared()
            function.sample(ENTRY, self.number, arguments)

    def shared(self) -> tuple[object, ...]:
        return tuple([self.scope.get(name, ...) for name in self.function.shared])

    def __enter__(self) -> "Call":
        return self

    def returns(self, line: int, result: object) -> object:
        self.exit = FIRST_EXIT + line
        self.result = result
        return result

    def ends(self, result: object) -> object:
        """The return of a lambda, in which no `with` can stand."""
        self.result = result
        self.__exit__(None, None, None)
        return result

    def loop(self, index: int, values: tuple[object, ...]) -> bool:
        if self.function is not unknown:
            self.function.inner[index].visit(values)
        return True

    def yields(self, index: int, result: object, values: tuple[object, ...]) -> object:
        self.loop(index, (*values, ... if self.function.is_secret else result))
        return result

    def __exit__(self, kind: type | None, error: BaseException | None, _trace: object) -> None:
        # A generator that is dropped has neither returned nor failed.
        if self.number and kind is not GeneratorExit:
            function, values = self.function, self.arguments
            if function.shared:
                values += self.shared()
            if kind:
                name = describe(kind, "__qualname__")
                function.sample(THROW, self.number, values, name)
            else:
                values += (self.result if function.has_result else ...,)
                function.sample(self.exit, self.number, values)
        # A traceback keeps the frame, and the frame keeps this.
        self.arguments = ()
        self.result = None


vars(builtins)["__invaria__"] = Call
