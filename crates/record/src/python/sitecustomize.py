"""Starts the recorder, then gives way to the `sitecustomize` that this one hides.

Any version of Python may run this file. The recorder's parts are run under a name that is no
file, so that coverage tools pass over them, and with builtins of their own, which a test that
replaces `open` or `len` does not reach.
"""

import os
import sys


def start():
    # type: () -> None
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    if sys.version_info >= (3, 11) and "INVARIA_CHANNEL" in os.environ:
        import builtins

        for name in "invaria_values", "invaria_calls", "invaria_rewrite", "invaria_hooks":
            module = sys.modules[name] = type(sys)(name)
            vars(module)["__builtins__"] = dict(vars(builtins))
            with open(os.path.join(folder, name + ".py"), "rb") as source:
                exec(compile(source.read(), "<invaria>", "exec"), vars(module))
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = this
        if "sitecustomize" not in str(error):
            raise


start()
