"""The set-ups in which Snakemake would wait for a cluster's jobs for ever, and say nothing."""

import subprocess
from contextlib import suppress
from typing import Any


def silent_waiting(executor: Any) -> str | None:
    """Return a warning, given the settings of Snakemake's executor."""
    if getattr(executor, "submit_cmd", None) and not (executor.status_cmd and executor.cancel_cmd):
        return (
            "Give --cluster-generic-status-cmd and --cluster-generic-cancel-cmd too. Without the "
            "first, a job that the scheduler kills outright is waited for for ever; without the "
            "second, jobs outlive a stopped run. docs/cluster.md has examples."
        )
    if getattr(executor, "status_command", None) == "sacct":
        with suppress(OSError, subprocess.SubprocessError):
            shown = subprocess.check_output(["scontrol", "show", "config"], text=True, timeout=20)
            kinds = (
                line for line in shown.splitlines() if line.startswith("AccountingStorageType")
            )
            if any("none" in kind or "null" in kind for kind in kinds):
                return (
                    "This Slurm keeps no accounts, so no job will be seen to end. Stop, and add "
                    "--slurm-status-command squeue --slurm-no-account."
                )
    return None
