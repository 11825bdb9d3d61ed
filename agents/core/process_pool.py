"""The one process pool, for simulation tasks and for rendering figures.

Each worker has its own pipe. If either process dies, even in the middle of a message, nothing is
left waiting: the parent reads end-of-file, and a worker exits when its parent does.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Self

import cloudpickle
lazy from loky.backend import get_context as get_loky_context

_PARENT_POLL_SECONDS = 0.2
_EXIT_TIMEOUT_SECONDS = 1.0


class WorkerDiedError(Exception):
    """The worker process exited or was killed before it returned a task's result."""

    def __init__(self, exit_code: int | None) -> None:
        super().__init__(exit_code)
        self.exit_code = exit_code
        """The exit status, the negated number of the fatal signal, or None if it is unknown."""


class SerializationError(Exception):
    """The pool's function cannot be pickled, or cannot be unpickled in a spawned worker."""


def can_fork() -> bool:
    """Return whether forking is safe: only on Linux, and only if no other thread is running."""
    return sys.platform == "linux" and threading.active_count() == 1


class ProcessPool[T, R]:
    """Worker processes that call one function on submitted tasks, in order of submission.

    A task stays in the parent until a worker is idle, so the parent can cancel it and execute it
    itself. Workers ignore SIGINT, which the parent handles. Closing the pool kills them.

    Args:
        function: Called with each task. A spawned worker receives it through cloudpickle.
        worker_count: The number of processes, which start at once and in the background.
        initializer: Called in each worker before it loads `function`.
        allow_fork: Whether to fork if `can_fork()`. Otherwise workers are spawned.
        env_vars: Extra environment variables for spawned workers.

    Raises:
        SerializationError: If `function` cannot be pickled. If a worker cannot unpickle it, this is
            the outcome of each task that the worker takes.

    >>> with ProcessPool(abs, 1) as pool:
    ...     task_id = pool.submit_task(-3)
    ...     pool.wait_for_outcome() == (task_id, 3)
    True
    """

    def __init__(
        self,
        function: Callable[[T], R],
        worker_count: int,
        *,
        initializer: Callable[[], object] | None = None,
        allow_fork: bool = True,
        env_vars: dict[str, str] | None = None,
    ) -> None:
        # Threads share these only through atomic operations, so Ctrl-C can leave no lock held.
        self._pending_tasks: dict[int, T] = {}
        self._task_id_queue = SimpleQueue[int | None]()  # None stops a feeder thread
        self._outcomes = SimpleQueue[tuple[int, R | Exception]]()
        self._task_ids = count()
        self._workers: list[tuple[Any, Connection]] = []
        self._feeders: list[threading.Thread] = []
        inherited_function = function if allow_fork and can_fork() else None
        try:
            # Every fork must precede the first thread.
            with _defer_sigint():
                for _ in range(worker_count):
                    self._workers.append(_start_worker(inherited_function, initializer, env_vars))
            pickled_function = b"" if inherited_function else serialize_function(function)
            for worker in self._workers:
                feeder = threading.Thread(
                    target=self._feed_worker, args=(*worker, pickled_function), daemon=True
                )
                feeder.start()
                self._feeders.append(feeder)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit_task(self, task: T) -> int:
        """Queue `task` and return its id."""
        task_id = next(self._task_ids)
        self._pending_tasks[task_id] = task
        self._task_id_queue.put(task_id)
        return task_id

    def cancel_task(self, task_id: int) -> bool:
        """Remove a task from the queue. Return False if a worker has already taken it."""
        try:
            del self._pending_tasks[task_id]
        except KeyError:
            return False
        return True

    def has_outcome(self) -> bool:
        """Return whether `wait_for_outcome` would return at once."""
        return not self._outcomes.empty()

    def wait_for_outcome(self) -> tuple[int, R | Exception]:
        """Return the id of the next task to finish, and its result or the exception it raised.

        Every task that a worker takes has exactly one outcome. A dead worker is not replaced: it
        fails each further task that it takes with WorkerDiedError.
        """
        return self._outcomes.get()

    def close(self) -> None:
        """Cancel the queued tasks and kill the workers."""
        self._pending_tasks.clear()
        for process, _ in self._workers:
            self._task_id_queue.put(None)
            if process.exitcode is None:  # the id of a joined process may have been reused
                with suppress(ProcessLookupError):
                    os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        for feeder in self._feeders:
            feeder.join()
        while self._workers:
            process, pipe = self._workers.pop()
            process.join()
            pipe.close()

    def _feed_worker(self, process: Any, pipe: Connection, pickled_function: bytes) -> None:
        """Send one task at a time, once the worker is ready, so that a slow start delays none."""
        with suppress(EOFError, OSError):  # a death at start-up is reported with the first task
            pipe.send_bytes(pickled_function)
            pipe.recv()
        while (task_id := self._task_id_queue.get()) is not None:
            try:
                task = self._pending_tasks.pop(task_id)
            except KeyError:  # it was cancelled
                continue
            try:
                pipe.send(task)
                outcome = cloudpickle.loads(pipe.recv_bytes())
            except EOFError, OSError:
                process.join(_EXIT_TIMEOUT_SECONDS)
                outcome = WorkerDiedError(process.exitcode)
            except Exception as error:  # the task or its outcome does not survive pickling
                outcome = error
            self._outcomes.put((task_id, outcome))


def serialize_function(function: Callable[..., Any]) -> bytes:
    """Return `function` pickled for another process, or raise SerializationError."""
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise SerializationError(f"{type(error).__name__}: {error}") from error


def _deserialize_function(pickled_function: bytes) -> Any:
    """Return the function, or if it cannot be unpickled, one that returns a SerializationError."""
    try:
        return cloudpickle.loads(pickled_function)
    except Exception as error:
        outcome = SerializationError(f"{type(error).__name__}: {error}")
        return lambda task: outcome


@contextmanager
def _defer_sigint() -> Iterator[None]:
    """Deliver a SIGINT after the block. Python discards one that interrupts an at-fork hook."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or previous_handler is None:
        yield
        return
    received_signals: list[int] = []
    signal.signal(signal.SIGINT, lambda signal_number, _: received_signals.append(signal_number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        if received_signals:
            signal.raise_signal(signal.SIGINT)


def _start_worker(
    function: Callable[[Any], Any] | None,
    initializer: Callable[[], object] | None,
    env_vars: dict[str, str] | None,
) -> tuple[Any, Connection]:
    """Fork a worker that inherits `function`, or spawn one if `function` is None."""
    if function is None:
        # Unlike multiprocessing's spawn, loky needs no `__main__` guard in scripts and notebooks.
        context, options = get_loky_context("loky"), {"env": env_vars}
    else:
        context, options = multiprocessing.get_context("fork"), {}
    parent_pipe, worker_pipe = multiprocessing.Pipe()
    arguments = worker_pipe, function, initializer, os.getpid()
    process = context.Process(target=_serve_tasks, args=arguments, daemon=True, **options)
    with warnings.catch_warnings(), worker_pipe:
        # Python warns of NumPy's and Arrow's idle native threads, which are fork-safe.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        process.start()
    return process, parent_pipe


def _serve_tasks(
    pipe: Connection,
    function: Callable[[Any], Any] | None,
    initializer: Callable[[], object] | None,
    parent_pid: int,
) -> None:
    """Run a worker's main loop: receive a task, and send back its result or exception."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_on_parent_death, args=(parent_pid,), daemon=True).start()
    with suppress(EOFError, OSError):
        pickled_function = pipe.recv_bytes()
        if initializer:
            initializer()
        function = function or _deserialize_function(pickled_function)
        pipe.send("ready")
        while True:
            task = pipe.recv()
            try:
                outcome = function(task)
            except Exception as error:
                outcome = error
            pipe.send_bytes(cloudpickle.dumps(outcome))


def _exit_on_parent_death(parent_pid: int) -> None:
    """Poll the parent's id, since a worker in a long task does not see its pipe close."""
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
