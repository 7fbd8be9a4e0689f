"""`cuefuse export`: a model as one ONNX file."""

import argparse

from cuefuse.app.cli.deciding import decision_rule
from cuefuse.model.export import write_export
from cuefuse.model.file import read_model
from cuefuse.text import for_terminal


def main(options: argparse.Namespace) -> int:
    model = read_model(options.model)
    outputs = write_export(options.out, model, decision_rule(model, options))
    size = options.out.stat().st_size / 1e6
    print(for_terminal(f"Wrote {options.out}, {size:.1f} MB. Its outputs: {', '.join(outputs)}."))
    return 0
