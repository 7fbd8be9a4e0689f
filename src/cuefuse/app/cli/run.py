"""`cuefuse run`: Snakemake on the packaged workflow."""

import argparse
import os
import shlex
import subprocess
import sys

from cuefuse.app.command import snakemake_command
from cuefuse.home import COMMAND_VARIABLE


def main(options: argparse.Namespace) -> int:
    os.environ[COMMAND_VARIABLE] = shlex.join(sys.argv)
    command = snakemake_command(options.for_snakemake)
    # Elsewhere `exec` starts another process, and does not wait for it.
    if os.name == "posix":
        os.execv(sys.executable, command)
    return subprocess.call(command)
