"""`cuefuse run`: Snakemake on the packaged workflow."""

import argparse
import os
import sys

from cuefuse.pipeline.command import snakemake_command


def main(options: argparse.Namespace) -> int:
    os.execv(sys.executable, snakemake_command(options.for_snakemake))
