"""The Snakemake logger through which `cuefuse train` follows a run: a line of JSON an event.

Events go to standard output behind `MARK`. The run stops when its standard input is closed.
"""

import json
import logging
import os
import signal
import threading
from contextlib import suppress
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

MARK = "\x1ecuefuse "


class LogHandler(LogHandlerBase):
    writes_to_stream = writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def __post_init__(self) -> None:
        # Jobs must not wait for input on the same pipe.
        self._reader = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._logs: dict[int, list[str]] = {}
        logging.getLogger("cuefuse.workflow").addHandler(self)
        threading.Thread(target=self._stop_with_the_reader, daemon=True).start()

    def _stop_with_the_reader(self) -> None:
        """A run that outlived a killed `cuefuse train` would keep the work folder locked."""
        os.read(self._reader, 1)
        os.kill(os.getpid(), signal.SIGINT)

    def emit(self, record: Any) -> None:
        event = getattr(record, "event", None)
        if hasattr(record, "results"):
            self._send(**record.results)
        elif record.name == "cuefuse.workflow":
            self._send(message=record.getMessage())
        elif event == LogEvent.RUN_INFO and hasattr(record, "stats"):
            self._send(done=0, total=record.stats["total"])
        elif event == LogEvent.PROGRESS:
            self._send(done=record.done, total=record.total)
        elif event == LogEvent.JOB_INFO:
            self._logs[record.jobid] = list(record.log)
        elif event == LogEvent.JOB_FINISHED:
            self._send(logs=self._logs.pop(record.job_id, []))
        elif event == LogEvent.JOB_ERROR:
            self._send(logs=list(record.log))
        elif event == LogEvent.GROUP_ERROR:
            self._send(logs=[log for job in record.job_error_info for log in job["log"]])

    def _send(self, **event: Any) -> None:
        # In one write, so that no job's output gets in between.
        with suppress(OSError):
            os.write(1, f"{MARK}{json.dumps(event)}\n".encode())
