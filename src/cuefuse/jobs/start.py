"""The Snakefile and each job's script import this first, so that it acts while libraries load."""

from cuefuse._native.memory import collect_rarely

collect_rarely()
