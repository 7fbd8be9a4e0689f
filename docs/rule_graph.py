"""Prints the rule graph of architecture.md, from Snakemake's own: `python docs/rule_graph.py`."""

import re
import subprocess
import tempfile
from graphlib import TopologicalSorter

from cuefuse.app.command import snakemake_command

# The demo has every stage, but no table.
TABLE = "tables={table: {title: Table, rows: [{experiment: sift}]}}"


def rule_graph() -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = snakemake_command(["--rulegraph", "dot", "--config", TABLE])
        dot = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    edges = [(rules[a], rules[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)]
    names = sorted({*rules.values()} - {"all"})
    sources = {rule: sorted(a for a, b in edges if b == rule) for rule in names}
    order = TopologicalSorter(sources).static_order()
    lines = [f"  {' & '.join(sources[rule])} --> {rule}" for rule in order if sources[rule]]
    return "\n".join(["```mermaid", "graph TD", *lines, "```"])


if __name__ == "__main__":
    print(rule_graph())
