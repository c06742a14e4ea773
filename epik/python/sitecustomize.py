"""Every Python below scan runs this at its start, so it keeps to syntax that all versions accept."""
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))


def _own_program():
    # type: () -> bytes
    """Which module of multiprocessing this interpreter was started to run, if any."""
    try:
        with open("/proc/self/cmdline", "rb") as line:
            code = line.read().partition(b"\0-c\0")[2].partition(b"\0")[0]
    except OSError:
        return b""
    module = code.partition(b"from multiprocessing.")[2].partition(b" ")[0]
    return module if sys.argv[0] == "-c" and module in (b"spawn", b"forkserver", b"resource_tracker") else b""


# An interpreter embedded in another program has no arguments, and is measured as that program.
# So is a free-threaded one, which would import the module although it lays out objects differently.
if sys.version_info >= (3, 9) and any(sys.argv) and "t" not in sys.abiflags:
    _target = os.environ.get("EPK_TARGET", "")
    try:
        import _tarry
    except ImportError as _error:
        sys.stderr.write("tarry: Python functions are not recorded (%s); build Tarry with Python's headers "
                         "(Debian: python3-dev)\n" % _error)
    else:
        import threading

        threading.setprofile(_tarry.follow_thread)
        # With no launcher, scan's target may be the script itself, or a wrapper that stands for the interpreter.
        _is_target = os.path.basename(_target).startswith("python") or _target == os.path.realpath(sys.argv[0])
        _program = _own_program()
        _tarry.start(_is_target, bool(_program))
        if _program in (b"spawn", b"forkserver"):
            _tarry.join_parent(_program == b"forkserver")

# The installation's own sitecustomize, which this one hides.
_this = sys.modules.pop(__name__)
_places = [(_index, _entry) for _index, _entry in enumerate(sys.path) if os.path.abspath(_entry) == _here]
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
    for _index, _entry in _places:
        sys.path.insert(_index, _entry)
