"""Recompiles the watched functions of a module with calls of the recorder in them.

Unlike a tracing function, this costs other code nothing and leaves room for coverage tools.
"""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from types import CodeType
from typing import Any

from invaria_calls import Function, Inner, functions
from invaria_values import channel

Definition = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda
# No program can spell this name, and pytest leaves such names out of its listings.
CALL = "@call"
STARRED, DOUBLE_STARRED, ASYNC_GENERATOR = 0x04, 0x08, 0x200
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


def name_of(code: CodeType, module: str, alias: str = "<lambda>") -> str:
    shown = ", ".join(name for name in parameters_of(code) if name not in ("self", "cls"))
    path = code.co_qualname.replace("<locals>.", "").removesuffix(code.co_name)
    return f"{module}.{path}{alias if code.co_name == '<lambda>' else code.co_name}({shown})"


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
    """Adds the calls at the returns, the yields and the loop heads of one function."""

    def __init__(self, definition: Definition, code: CodeType, function: Function) -> None:
        self.function = function
        self.parameters = parameters_of(code)
        self.may_return_value = not code.co_flags & ASYNC_GENERATOR
        self.readable = {*code.co_varnames, *code.co_cellvars} - {"_", "cls"}
        for node in ast.walk(definition):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
                self.readable.discard(node.id)
            elif isinstance(node, ast.ExceptHandler):
                self.readable.discard(node.name or "")

    def visit(self, block: list[Any], bound: list[str]) -> list[str]:
        """Takes the names that are sure to be bound before `block`, and gives those after it."""
        for statement in block:
            if not hasattr(statement, "body") and not hasattr(statement, "cases"):
                self.visit_yields(statement)
            if isinstance(statement, ast.Return) and self.may_return_value:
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
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        items = getattr(statement, "items", [])
        targets = [getattr(statement, "target", None), *(item.optional_vars for item in items)]
        inside = bound + [name for target in targets for name in bound_by(target)]
        self.visit(getattr(statement, "body", []), inside)
        for clause in getattr(statement, "handlers", []) + getattr(statement, "cases", []):
            self.visit(clause.body, bound)
        self.visit(getattr(statement, "orelse", []), bound)
        self.visit(getattr(statement, "finalbody", []), bound)
        if isinstance(statement, ast.While):
            both = [self.loop(statement, inside, used, statement.test), statement.test]
            statement.test = ast.copy_location(ast.BoolOp(ast.And(), both), statement.test)
        elif isinstance(statement, ast.For | ast.AsyncFor):
            hook = ast.Expr(self.loop(statement, inside, used, statement))
            statement.body.insert(0, place(hook, statement))

    def visit_yields(self, statement: ast.stmt) -> None:
        for node in [node for node in within(statement) if isinstance(node, ast.Yield)]:
            index, kept = self.add("yield", node.lineno, self.parameters, {*self.parameters})
            hook = parsed(f"__call__.yields({index}, None, {tuple_of(kept)})", node)
            hook.args[1] = node.value or hook.args[1]
            node.value = hook

    def loop(self, statement: ast.stmt, bound: list[str], used: set[str], at: ast.AST) -> Any:
        index, kept = self.add("loop", statement.lineno, bound, used)
        return parsed(f"__call__.loop({index}, {tuple_of(kept)})", at)

    def add(self, kind: str, line: int, bound: list[str], used: set[str]) -> tuple[int, list[str]]:
        """Announces a place inside the function. Gives its index and the locals to pass."""
        names = [name for name in dict.fromkeys(bound) if name in self.readable]
        number, inner = self.function.function, self.function.inner
        kept = channel.ask(kind, number, line, names)
        inner.append(Inner(number, -1 - len(inner), [name in used for name in kept]))
        return len(inner) - 1, kept


def is_test(code: CodeType, decorators: list[ast.expr]) -> bool:
    owner = code.co_qualname.partition(".")[0]
    is_fixture = any("fixture" in ast.dump(node) for node in decorators)
    is_case = owner.startswith("Test") or owner.endswith(("Test", "Tests", "TestCase"))
    return is_fixture or is_case or owner.startswith("test_")


def lambdas_in(tree: ast.Module) -> dict[ast.AST, str]:
    """The lambdas that serve as functions of their own, with the names that they are given."""
    names: dict[ast.AST, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and node.value:
            names[node.value] = "<lambda>"
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            names[node.value] = getattr(target, "id", getattr(target, "attr", "<lambda>"))
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values):
                if isinstance(key, ast.Constant) and type(key.value) is str:
                    names[value] = f"<lambda {key.value}>" if key.value.isidentifier() else ""
    return {node: name for node, name in names.items() if name and isinstance(node, ast.Lambda)}


class Module:
    """Rewrites the functions of one module."""

    def __init__(self, name: str, tree: ast.Module, is_own: bool) -> None:
        self.name = name
        self.is_own = is_own
        self.data = data_of(tree)
        self.lambdas = lambdas_in(tree)

    def watch(self, definition: Definition | ast.Lambda, code: CodeType) -> bool:
        """Rewrites `definition`, if it is to be watched."""
        announced = self.announce(definition, code)
        if not announced:
            return False
        function, arguments = announced
        call = f"__invaria__({function.function}, {tuple_of(arguments)})"
        if isinstance(definition, ast.Lambda):
            hook = parsed(f"{call}.ends(None)", definition.body)
            hook.args[0], definition.body = definition.body, hook
            return True

        Body(definition, code, function).visit(definition.body, parameters_of(code))
        start = int(ast.get_docstring(definition) is not None)
        item = ast.withitem(parsed(call, None), place(ast.Name(CALL, ast.Store()), None))
        body = definition.body[start:] or [place(ast.Pass(), None)]
        definition.body[start:] = [place(ast.With([item], body), None)]
        return True

    def announce(
        self, definition: Definition | ast.Lambda, code: CodeType
    ) -> tuple[Function, list[str]] | None:
        """The function and the parameters to pass, if it is to be watched."""
        nodes = list(within(definition))
        decorators = getattr(definition, "decorator_list", [])
        is_lambda = isinstance(definition, ast.Lambda)
        is_compiled = any("jit" in ast.dump(node) for node in decorators)
        calls = [node for node in nodes if isinstance(node, ast.Call) and not node.args]
        lists_locals = any(bound_by(call.func) in (["vars"], ["dir"]) for call in calls)
        if is_compiled or lists_locals or INTROSPECTION.intersection(code.co_names):
            return None

        parameters = [name for name in parameters_of(code) if name != "cls"]
        used = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))
        local = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        shared = [name for name in used if name in self.data and name not in local]
        owner, _, method = code.co_qualname.replace("<locals>.", "").rpartition(".")
        is_method = bool(owner) and parameters[:1] == ["self"] and not is_lambda
        is_public = method.endswith("__") or not method.startswith("_")
        keeps_invariant = is_method and is_public and method not in UNFINISHED
        is_mere_argument = is_lambda and definition not in self.lambdas
        answer = channel.ask(
            "function",
            name_of(code, self.name, self.lambdas.get(definition, "<lambda>")),
            f"{self.name}.{owner}" if keeps_invariant else None,
            code.co_filename,
            definition.lineno,
            self.is_own and not is_test(code, decorators) and not is_mere_argument,
            parameters,
            shared,
            [word for inner in [code, *codes_in(code)] for word in inner.co_names],
        )
        if not answer:
            return None

        number, kept = int(answer[0]), answer[1:]
        shared = [name for name in shared if name in kept]
        function = functions[number] = Function(number, shared, definition.end_lineno or 0)
        function.is_constructor = is_method and method == "__init__"
        returns_value = any(isinstance(node, ast.Return) and node.value for node in nodes)
        function.is_secret = "return" not in kept
        function.has_result = (is_lambda or returns_value) and not function.is_secret
        return function, [name for name in parameters if name in kept]


def rewrite(code: CodeType, source: bytes, name: str, is_own: bool) -> CodeType:
    """`code`, with new code for the watched functions only. The rest may be another tool's."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
        module, watched = Module(name, tree, is_own), set()
        codes = {key_of(inner): inner for inner in codes_in(code)}
        nodes = list(ast.walk(tree))
        lambdas_on = Counter(node.lineno for node in nodes if isinstance(node, ast.Lambda))
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                key = node.name, min(part.lineno for part in [node, *node.decorator_list])
            # The code of two lambdas on one line cannot be told apart.
            elif isinstance(node, ast.Lambda) and lambdas_on[node.lineno] == 1:
                key = "<lambda>", node.lineno
            else:
                continue
            if key in codes and module.watch(node, codes[key]):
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
