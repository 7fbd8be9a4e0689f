"""`cuefuse train`."""

import argparse
from pathlib import Path

from cuefuse.app.trainer import Request, default_work_folder, train_model


def main(options: argparse.Namespace) -> int:
    arguments = ["--profile", options.profile] if options.profile else []
    arguments += ["--cores", str(options.cores)] if options.profile in (None, "workstation") else []
    request = Request(
        images=Path(options.images),
        out=options.out,
        work=options.workdir or default_work_folder(options.out),
        preset=options.preset,
        configfiles=options.configfile,
        pairs=options.config,
        for_snakemake=arguments + options.for_snakemake,
    )
    if results := train_model(request):
        print((results / "summary.txt").read_text(encoding="utf-8").lstrip())
        print(f"Model:  {options.out}\nReport: {results / 'report.html'}")
    else:
        print(f"A dry run: {options.out} was not written.")
    return 0
