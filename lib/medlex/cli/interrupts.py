"""Stopping at Ctrl-C or SIGTERM, at any moment, with one line of output and no process or temporary file left."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_BETWEEN_TRIES = 0.02
_is_handling = False


def owns_process() -> bool:
    """Return whether this process is the `medlex` command, and not a program that calls it."""
    return _is_handling


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Turn either signal into an exit, for a process that is medlex alone.

    The handlers stay after the block, since work goes on while Python exits.
    """
    global _is_handling
    _is_handling = True
    stop = _Stop()
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop.handle)
    try:
        yield
    except BaseException:
        if not stop.status:
            raise
    finally:
        stop.has_left_the_job = True
    if stop.status:  # The signal's status wins over any error that was raised on the way out.
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        _kill_children()  # A job that missed the first exit may have started more.
        sys.exit(stop.status)


class _Stop:
    """Raises SystemExit in the main thread until the job has ended.

    Once is not enough. The exception is raised wherever the thread happens to be, and it is lost if that is a
    finaliser, a weak reference's callback or a library's bare `except`, all of which are common during imports.
    """

    def __init__(self) -> None:
        self.status = 0
        self.has_left_the_job = False
        self._is_beginning = False
        self._process = os.getpid()

    def handle(self, number: int, frame: object) -> None:
        if os.getpid() != self._process:  # This is a forked child that has not yet started its own program.
            os._exit(128 + number)
        if not self.status:
            self._is_beginning, self.status = True, 128 + number
            try:
                self._begin(number)
            finally:
                self._is_beginning = False
            sys.exit(self.status)
        if not (self._is_beginning or self.has_left_the_job or _is_cleaning_up()):
            sys.exit(self.status)

    def _begin(self, number: int) -> None:
        threading.Thread(target=self._repeat, args=(number,), daemon=True).start()
        # py4j logs a traceback for each call that finds the JVM gone, and so does Python for one in a finaliser.
        logging.disable()
        sys.unraisablehook = lambda failure: None
        threading.excepthook = lambda failure: None
        os.write(2, b"medlex: stopped. Run it again to go on from the last finished stage.\n")
        _kill_children()

    def _repeat(self, number: int) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            if self.has_left_the_job:
                return
            os.kill(os.getpid(), number)


def _is_cleaning_up() -> bool:
    """Return whether this thread is in a `finally` or the like on its way out, which must be left to finish."""
    error = sys.exception()
    while error and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None


def _kill_children() -> None:
    import psutil

    if not hasattr(psutil, "Process"):  # The signal came during its import, before any child was started.
        return
    if session := sys.modules.get("medlex.runtime.session"):
        with suppress(AttributeError):  # The module may be only partly imported.
            session.kill_session()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
