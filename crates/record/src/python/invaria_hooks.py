"""Catches the code of each module on its way to being run."""

import atexit
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any

from invaria_calls import report
from invaria_rewrite import codes_in, name_of, rewrite
from invaria_values import SELECTING, channel, watched_modules

STANDARD = os.path.dirname(os.__file__) + os.sep
INSTALLED = f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}"
TOOLS = os.path.dirname(sys.executable) + os.sep
START = os.getcwd()
# These modules run source files themselves.
RUNNERS = "_pytest.assertion.rewrite", "coverage.execfile"


def is_installed(path: str) -> bool:
    return any(part in path for part in INSTALLED)


def is_own(path: str) -> bool:
    if is_installed(path) or path.startswith((STANDARD, TOOLS, "<")):
        return False
    *folders, file = os.path.relpath(path, START).split(os.sep)
    return file != "conftest.py" and not {"test", "tests"}.intersection(folders)


def loaded_files() -> set[str]:
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    files = [vars(module).get("__file__") for module in modules]
    return {os.path.abspath(file) for file in files if type(file) is str and file.endswith(".py")}


seen = loaded_files()


def watched(code: CodeType, name: str) -> CodeType:
    """The code of the module `name`, as it is to be run."""
    path = os.path.abspath(code.co_filename)
    seen.add(path)
    own = is_own(path) and os.path.isfile(path)
    folder, stem = os.path.split(os.path.splitext(path)[0])
    module = name
    if name in ("__main__", "__mp_main__", "<run_path>"):
        # A script's functions go by the same names as when it is imported.
        module = stem
        while os.path.isfile(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
    try:
        if not own:
            if not SELECTING or path.startswith(STANDARD) and not is_installed(path):
                return code
            if not channel.ask("selected", [name_of(inner, module) for inner in codes_in(code)]):
                return code
        watched_modules.add(name)
        report("source", path)
        with open(path, "rb") as source:
            return rewrite(code, source.read(), module, own)
    except (OSError, SyntaxError, RecursionError, ValueError) as error:
        report("missed", f"{path} could not be watched: {type(error).__name__}")
        return code


def run(code: Any, scope: dict[str, Any], *rest: Any) -> None:
    """Stands in for `exec` in the modules that run source files themselves."""
    __tracebackhide__ = True
    if type(code) is CodeType and code.co_filename not in rewritten:
        code = watched(code, scope.get("__name__", ""))
    exec(code, scope, *rest)


plain_get_code = SourceFileLoader.get_code
plain_source_to_code = SourceFileLoader.source_to_code
# The files of `python -m`, which reach `run` by way of `get_code`.
rewritten: set[str] = set()


def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    code = plain_get_code(loader, name)
    if name in RUNNERS and name in sys.modules:
        vars(sys.modules[name])["exec"] = run
    # A loader that compiles in its own way would lose its changes to ours.
    if not code or type(loader).source_to_code is not plain_source_to_code:
        return code
    if name not in sys.modules:
        rewritten.add(code.co_filename)
        return watched(code, "__main__")
    return watched(code, name)


def run_script(frame: FrameType, event: str, _argument: object) -> None:
    """Runs the main script in place of the interpreter, which offers no other hook for it."""
    if event != "call" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    code = watched(frame.f_code, "__main__")
    if code is frame.f_code:
        return
    try:
        sys.call_tracing(exec, (code, frame.f_globals))
    except SystemExit:
        raise
    except BaseException:
        hide_frames_above(code)
        raise
    raise SystemExit


def hide_frames_above(code: CodeType) -> None:
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        while trace and trace.tb_frame.f_code is not code:
            trace = trace.tb_next
        hook(kind, error.with_traceback(trace), trace)

    sys.excepthook = show


def look_for_missed() -> None:
    for path in sorted(filter(is_own, loaded_files() - seen))[:1]:
        report("missed", f"another tool displaced the recorder: it loaded {path} in its own way")


SourceFileLoader.get_code = get_code  # type: ignore
vars(runpy)["exec"] = run
atexit.register(look_for_missed)
if sys.argv[0] not in ("-m", "-c", "-", "") and not sys.flags.inspect:
    sys.setprofile(run_script)
