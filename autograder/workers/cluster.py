"""Grading on a Dask cluster, which needs no file system in common with this machine."""

import ipaddress
import warnings
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

from cachetools import TTLCache, cached

from autograder.model import Assignment, Result, Submission, UserError
from autograder.workers.bundle import AssignmentBundle, grade_bundle, open_sandbox

_CONNECT_SECONDS = 15
_WORKER_SECONDS = 120


class Cluster:
    """Has the shape of `Pool`."""

    def __init__(self, address: str, unconfined: bool = False) -> None:
        try:
            import distributed
        except ImportError:
            raise UserError(
                "--scheduler needs Dask. Install this package with its `dask` extra."
            ) from None
        _require_private(address)
        security = _security(address) if address.startswith("tls://") else None
        try:
            self._client = distributed.Client(
                address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(
                f"Cannot connect to the scheduler at {address} ({error}). Check the address, and "
                "that the scheduler is running."
            ) from error
        self._unconfined = unconfined
        self._bundles: dict[str, tuple[Assignment, Any]] = {}
        self._threads = cached(TTLCache(1, 5))(lambda: sum(self._client.nthreads().values()))
        try:
            self._check_workers(address)
        except BaseException:
            self.close()
            raise

    @property
    def jobs(self) -> int:
        return max(1, self._threads())

    def submit(self, assignment: Assignment, submission: Submission) -> Future[Result]:
        if self._client.status != "running":
            raise UserError("The scheduler has gone. Start it, and run again to finish.")
        with warnings.catch_warnings(action="ignore"):  # Dask remarks on large arguments
            task = self._client.submit(
                grade_bundle, self._bundle(assignment), submission, self._unconfined, pure=False
            )
        future: Future[Result] = Future()

        def finish(done: Any) -> None:
            try:
                future.set_result(done.result())
            except CancelledError:
                future.set_exception(UserError("The scheduler has gone. Run again to finish."))
            except Exception as error:
                future.set_exception(error)

        task.add_done_callback(finish)
        return future

    def ready(self) -> None:
        """Raises `UserError` if a worker has no sandbox."""
        self._client.run(open_sandbox, self._unconfined)

    def close(self) -> None:
        with suppress(OSError, TimeoutError):
            self._client.close()

    def _bundle(self, assignment: Assignment) -> Any:
        if self._bundles.get(assignment.name, (None,))[0] != assignment:
            # A task, since the scheduler can run that again if its worker dies. Scattered data
            # would be lost.
            task = self._client.submit(
                AssignmentBundle.arrive, AssignmentBundle.pack(assignment), pure=False
            )
            self._bundles[assignment.name] = (assignment, task)
        return self._bundles[assignment.name][1]

    def _check_workers(self, address: str) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise UserError(
                f"The scheduler at {address} has had no worker for {_WORKER_SECONDS} seconds."
            ) from None
        # A tunnel can make a scheduler look local while its workers talk to it in the clear.
        for each in (self._client.scheduler_info()["address"], *self._client.nthreads()):
            _require_private(each)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _security(address: str) -> Any:
    """Checked first, since a client that fails on it is left open and can block the next one."""
    from distributed import Security

    with suppress(OSError, ValueError):
        security = Security(require_encryption=True)
        if security.get_connection_args("client")["ssl_context"]:
            return security
    raise UserError(
        f"{address} needs Dask's certificate settings, which are missing or name a file that "
        "cannot be read. Set them as docs/clusters.md shows."
    )


def _require_private(address: str) -> None:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
    except ValueError:
        raise UserError(f"{address} is not an address such as tls://HOST:8786.") from None
    if parts.scheme == "tls" or parts.hostname == "localhost":
        return
    with suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            return
    raise UserError(
        f"{address} is neither on loopback nor encrypted. Workers get the solutions and the course "
        "secret, so start the cluster with TLS and give a tls:// address; see docs/clusters.md."
    )
