"""`cuefuse run`: Snakemake on the packaged workflow."""

import argparse
import os
import shlex
import sys

from cuefuse.home import COMMAND_VARIABLE
from cuefuse.pipeline.command import snakemake_command


def main(options: argparse.Namespace) -> int:
    os.environ[COMMAND_VARIABLE] = shlex.join(sys.argv)
    os.execv(sys.executable, snakemake_command(options.for_snakemake))
