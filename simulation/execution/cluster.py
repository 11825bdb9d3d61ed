"""Execution of tasks on a Dask cluster. The plan and the shards are sent over the network."""

import asyncio
import logging
import pickle
import uuid
from concurrent.futures import CancelledError
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.client import ClosedClientError

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.process_pool import SerializationError, serialize_function
from firstwords.simulation.execution.tasks import Task, TaskResults, Worker
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs import fingerprint

_CONNECT_TIMEOUT_SECONDS = 10
_VERSION_REFERENCE = "firstwords:__version__"


class _Installation(NamedTuple):
    """What must agree between machines. Users' code is sent with the plan, but ours is not."""

    firstwords_version: str
    results_version: int
    simulation_hash: str  # of RESULTS_VERSION and of NumPy's draws from a fixed seed
    numpy_version: str  # only for the message: it may differ if the draws are equal


def execute_on_cluster(plan: Plan, tasks: list[Task], address: str) -> TaskResults:
    """Execute `tasks` through the scheduler at `address`, and yield each with its shard.

    Raise InputError if the connection is lost, if a worker cannot load the plan, or if its
    firstwords version, RESULTS_VERSION or NumPy draws differ from this process's.
    """
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"no Dask scheduler answers at {address}. Check the address.") from None
    logging.getLogger("distributed.client").addFilter(_is_relevant_log_record)
    with client:
        try:
            yield from _execute_with_client(client, plan, tasks)
        except SerializationError as error:
            raise InputError(
                "your strategy or behaviour refers to an object that cannot be sent to a cluster "
                f"({error}). Use jobs=1 with no scheduler, or create that object in __init__."
            ) from error
        except KilledWorker:
            raise InputError(
                "a task killed several workers, for lack of memory or because a strategy exited. "
                "Completed learners are saved."
            ) from None
        except CancelledError, ClosedClientError, OSError:
            raise InputError(
                f"the connection to the Dask scheduler at {address} was lost. Completed learners "
                "are saved: restart the scheduler, and repeat the command to resume."
            ) from None


def _is_relevant_log_record(record: logging.LogRecord) -> bool:
    """Return False for what Dask logs while it fails to reconnect, which an InputError reports."""
    is_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (is_cancelled or str(record.msg).startswith("Failed to reconnect"))


def _execute_with_client(client: Client, plan: Plan, tasks: list[Task]) -> TaskResults:
    installation = _describe_installation()
    _check_worker_versions(client, installation.firstwords_version)
    plugin_name = f"firstwords-{uuid.uuid4().hex}"
    executor = partial(_execute_task, Worker(plan), installation)
    plugin, call_executor = _build_remote_executor(serialize_function(executor), plugin_name)
    client.register_plugin(plugin, name=plugin_name)
    try:
        # No list of the futures is kept, so the cluster releases each shard once it is fetched.
        pickled_tasks = list(map(pickle.dumps, tasks))
        for future in as_completed(
            client.map(call_executor, pickled_tasks, pure=False), loop=client.loop
        ):
            outcome = future.result()
            if isinstance(outcome, str):
                raise InputError(outcome)
            yield outcome
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(plugin_name)


def _build_remote_executor(pickled_executor: bytes, plugin_name: str) -> tuple[Any, Any]:
    """Return a plugin that takes the executor to every worker, and a function that calls it.

    Local definitions are pickled by value, and these refer to nothing in firstwords. The scheduler
    therefore needs only Dask, and a worker that cannot load the executor returns a message.
    """

    class ExecutorPlugin(WorkerPlugin):  # type: ignore[misc]
        def __init__(self, pickled: bytes) -> None:
            self.pickled, self.executor = pickled, None

    def call_executor(pickled_task: bytes) -> Any:
        dask_worker = get_worker()
        plugin = dask_worker.plugins[plugin_name]
        try:
            plugin.executor = plugin.executor or pickle.loads(plugin.pickled)
        except (Exception, SystemExit) as error:
            return (
                f"the worker at {dask_worker.address} cannot load the run: "
                f"{type(error).__name__}: {error}. Install the same firstwords version, and every "
                "module that your classes use, on every worker."
            )
        return plugin.executor(pickle.loads(pickled_task))

    return ExecutorPlugin(pickled_executor), call_executor


def _execute_task(
    worker: Worker, client_installation: _Installation, task: Task
) -> tuple[Task, bytes] | str:
    """Execute `task` on a Dask worker, which is checked here because it may have joined late.

    Return an InputError as its message, which Dask does not log with a traceback.
    """
    address = get_worker().address
    try:
        _check_installation(address, _describe_installation(), client_installation)
        return task, worker.execute_task(task)
    except InputError as error:
        if isinstance(error.__cause__, ImportError):
            reason = str(error).removesuffix(".")
            return f"on the worker at {address}, {reason}. Install that module on every worker."
        return str(error)
    except ImportError as error:
        return (
            f"the worker at {address} cannot import a module: {error}. Install it on every worker."
        )


def _describe_installation() -> _Installation:
    return _Installation(
        resolve_name(_VERSION_REFERENCE),
        fingerprint.RESULTS_VERSION,
        fingerprint.compute_simulation_hash(),
        np.__version__,
    )


def _check_worker_versions(client: Client, client_version: str) -> None:
    """Raise InputError if a connected worker has another firstwords version or cannot import it.

    Such a worker may be unable to unpickle the plan, so this sends it no firstwords object.
    """
    versions = client.run(resolve_name, _VERSION_REFERENCE, on_error="return")
    for address, version in versions.items():
        if isinstance(version, ImportError):
            raise InputError(
                f"firstwords cannot be imported on the worker at {address}: {version}. Install "
                f"firstwords {client_version} on every worker."
            )
        # Any other exception means that the worker is unreachable, which Dask handles.
        if isinstance(version, str) and version != client_version:
            raise _build_mismatch_error(address, "firstwords version", version, client_version)


def _check_installation(address: str, worker: _Installation, client: _Installation) -> None:
    """Raise InputError if the worker at `address` may give other results than the client."""
    if worker.firstwords_version != client.firstwords_version:
        raise _build_mismatch_error(
            address, "firstwords version", worker.firstwords_version, client.firstwords_version
        )
    if worker.results_version != client.results_version:
        raise _build_mismatch_error(
            address, "RESULTS_VERSION", worker.results_version, client.results_version
        )
    if worker.simulation_hash != client.simulation_hash:
        raise _build_mismatch_error(
            address,
            "the hash of NumPy's random draws",
            f"{worker.simulation_hash} (NumPy {worker.numpy_version})",
            f"{client.simulation_hash} (NumPy {client.numpy_version})",
        )


def _build_mismatch_error(
    address: str, name: str, worker_value: object, client_value: object
) -> InputError:
    return InputError(
        f"{name} is {worker_value} on the worker at {address}, but {client_value} on this machine. "
        "Install the same firstwords and NumPy versions on every worker."
    )
