"""The Snakefile and each job's script import this first, so that it acts while libraries load."""

from cuefuse.core.memory import collect_rarely

collect_rarely()
