"""Recompiles the watched functions of a module with calls of the recorder in them.

Unlike a tracing function, this costs other code nothing and leaves room for coverage tools.
"""

import ast
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from invaria_values import Function, Place, channel, functions

Definition = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda
# No program can spell this name, and pytest leaves such names out of its listings.
CALL = "@call"
STARRED, DOUBLE_STARRED, GENERATOR = 0x04, 0x08, 0x20 | 0x200
# A function that uses one of these would notice the change.
INTROSPECTION = {"locals", "f_locals", "@pytest_ar"}
# The object's invariant need not hold around these.
UNFINISHED = {
    "__new__",
    "__del__",
    "__setattr__",
    "__getattr__",
    "__getattribute__",
    "__setstate__",
    "__post_init__",
}


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from codes_in(constant)


def parameters_of(code: CodeType) -> list[str]:
    starred = bool(code.co_flags & STARRED) + bool(code.co_flags & DOUBLE_STARRED)
    return list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred])


def name_of(code: CodeType, module: str) -> str:
    shown = ", ".join(name for name in parameters_of(code) if name not in ("self", "cls"))
    return f"{module}.{code.co_qualname.replace('<locals>.', '')}({shown})"


def key_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def within(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `node` in its own scope."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, SCOPES):
            yield from within(child)


def bound_by(target: ast.AST | None) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in bound_by(part)]
    return [target.id] if isinstance(target, ast.Name) else []


def assigned_by(statement: ast.AST) -> list[str]:
    if isinstance(statement, ast.Assign):
        return [name for target in statement.targets for name in bound_by(target)]
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return bound_by(statement.target)
    return []


def data_of(module: ast.Module) -> set[str]:
    """The globals that hold state or a number, and not a table or a definition."""
    names = {
        name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names
    }
    for statement in within(module):
        value = getattr(getattr(statement, "value", None), "value", None)
        is_number = type(value) in (int, float)
        names.update(n for n in assigned_by(statement) if is_number or n.strip("_").islower())
    return names - {"log", "logger", "_log", "_logger"}


def parsed(template: str, at: ast.AST | None) -> Any:
    """An expression with the place of `at`. Without one, tracers never hear of it."""
    expression = ast.parse(template, mode="eval").body
    for node in ast.walk(expression):
        place(node, at)
        if isinstance(node, ast.Name) and node.id == "__call__":
            node.id = CALL
    return expression


def place(node: Any, at: ast.AST | None) -> Any:
    node.lineno = node.end_lineno = getattr(at, "lineno", -1)
    node.col_offset = node.end_col_offset = getattr(at, "col_offset", -1)
    return node


def tuple_of(names: list[str]) -> str:
    return f"({''.join(name + ',' for name in names)})"


class Body:
    """Adds the calls at the returns and the loop heads of one function."""

    def __init__(self, definition: Definition, code: CodeType, function: Function) -> None:
        self.function = function
        self.readable = {*code.co_varnames, *code.co_cellvars} - {"_", "cls"}
        for node in ast.walk(definition):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
                self.readable.discard(node.id)
            elif isinstance(node, ast.ExceptHandler):
                self.readable.discard(node.name or "")

    def visit(self, block: list[Any], bound: list[str]) -> list[str]:
        """Takes the names that are sure to be bound before `block`, and gives those after it."""
        for statement in block:
            if isinstance(statement, ast.Return) and self.function.has_calls:
                hook = parsed(f"__call__.returns({statement.lineno}, None)", statement)
                hook.args[1] = statement.value or hook.args[1]
                statement.value = hook
            elif isinstance(statement, ast.If):
                then, other = self.visit(statement.body, bound), self.visit(statement.orelse, bound)
                bound = [name for name in then if name in other]
            elif not isinstance(statement, SCOPES):
                self.visit_compound(statement, bound)
                bound = bound + assigned_by(statement)
        return bound

    def visit_compound(self, statement: Any, bound: list[str]) -> None:
        items = getattr(statement, "items", [])
        targets = [getattr(statement, "target", None), *(item.optional_vars for item in items)]
        inside = bound + [name for target in targets for name in bound_by(target)]
        self.visit(getattr(statement, "body", []), inside)
        for clause in getattr(statement, "handlers", []) + getattr(statement, "cases", []):
            self.visit(clause.body, bound)
        self.visit(getattr(statement, "orelse", []), bound)
        self.visit(getattr(statement, "finalbody", []), bound)
        if isinstance(statement, ast.While):
            both = [self.loop(statement, inside, statement.test), statement.test]
            statement.test = ast.copy_location(ast.BoolOp(ast.And(), both), statement.test)
        elif isinstance(statement, ast.For | ast.AsyncFor):
            hook = ast.Expr(self.loop(statement, inside, statement))
            statement.body.insert(0, place(hook, statement))

    def loop(self, statement: ast.stmt, bound: list[str], at: ast.AST) -> Any:
        names = [name for name in dict.fromkeys(bound) if name in self.readable]
        number, loops = self.function.function, self.function.loops
        kept = channel.ask("loop", number, statement.lineno, names)
        loops.append(Place(number))
        return parsed(f"__call__.loop({len(loops) - 1}, {tuple_of(kept)})", at)


def is_test(definition: Definition, code: CodeType) -> bool:
    owner = code.co_qualname.partition(".")[0]
    is_fixture = any("fixture" in ast.dump(node) for node in definition.decorator_list)
    is_case = owner.startswith("Test") or owner.endswith(("Test", "Tests", "TestCase"))
    return is_fixture or is_case or owner.startswith("test_")


def watch(
    definition: Definition, code: CodeType, module: str, data: set[str], is_own: bool
) -> bool:
    """Rewrites `definition`, if it is to be watched."""
    nodes = list(within(definition))
    is_compiled = any("jit" in ast.dump(node) for node in definition.decorator_list)
    calls = [node for node in nodes if isinstance(node, ast.Call) and not node.args]
    lists_locals = any(bound_by(call.func) in (["vars"], ["dir"]) for call in calls)
    if is_compiled or lists_locals or INTROSPECTION.intersection(code.co_names):
        return False

    parameters = [name for name in parameters_of(code) if name != "cls"]
    used = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))
    local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    shared = [name for name in used if name in data and name not in local]
    owner, _, method = code.co_qualname.replace("<locals>.", "").rpartition(".")
    is_method = bool(owner) and parameters[:1] == ["self"]
    is_public = method.endswith("__") or not method.startswith("_")
    keeps_invariant = is_method and is_public and method not in UNFINISHED
    answer = channel.ask(
        "function",
        name_of(code, module),
        f"{module}.{owner}" if keeps_invariant else None,
        code.co_filename,
        definition.lineno,
        is_own and not is_test(definition, code),
        parameters,
        shared,
    )
    if not answer:
        return False

    number, kept = int(answer[0]), answer[1:]
    shared = [name for name in shared if name in kept]
    has_calls = not code.co_flags & GENERATOR
    function = functions[number] = Function(number, shared, definition.end_lineno or 0, has_calls)
    function.is_constructor = is_method and method == "__init__"
    returns_value = any(isinstance(node, ast.Return) and node.value for node in nodes)
    function.has_result = returns_value and "return" in kept
    Body(definition, code, function).visit(definition.body, parameters)

    start = int(ast.get_docstring(definition) is not None)
    arguments = tuple_of([name for name in parameters if name in kept])
    call = parsed(f"__invaria__({number}, {arguments})", None)
    item = ast.withitem(call, place(ast.Name(CALL, ast.Store()), None))
    body = definition.body[start:] or [place(ast.Pass(), None)]
    definition.body[start:] = [place(ast.With([item], body), None)]
    return True


def rewrite(code: CodeType, source: bytes, module: str, is_own: bool) -> CodeType:
    """`code`, with new code for the watched functions only. The rest may be another tool's."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
        codes = {key_of(inner): inner for inner in codes_in(code)}
        data, watched = data_of(tree), set()
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                key = node.name, min(part.lineno for part in [node, *node.decorator_list])
                if key in codes and watch(node, codes[key], module, data, is_own):
                    watched.add(key)
        if not watched:
            return code
        compiled = compile(tree, code.co_filename, "exec", dont_inherit=True)
    fresh = {key_of(inner): inner for inner in codes_in(compiled) if key_of(inner) in watched}

    def graft(old: Any) -> Any:
        if type(old) is not CodeType:
            return old
        return fresh.get(key_of(old)) or old.replace(co_consts=tuple(map(graft, old.co_consts)))

    return code.replace(co_consts=tuple(map(graft, code.co_consts)))
