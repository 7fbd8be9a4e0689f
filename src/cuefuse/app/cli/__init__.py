"""The `cuefuse` command. This module imports nothing heavy, so that `--help` answers at once."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuefuse._native.memory import collect_rarely
from cuefuse.errors import InputError
from cuefuse.home import PRESETS, usable_cores


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def _cores(text: str) -> int:
    return usable_cores() if text == "all" else _count(text)


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not from 0 to 1")
    return float(text)


def _add_decision_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--unsure", type=probability, metavar="P", help='answer "unsure" below this probability'
    )
    command.add_argument(
        "--unknown",
        type=probability,
        metavar="RATE",
        help='let about this share of ordinary images be "unknown"; 0 never answers that',
    )
    command.add_argument(
        "--find", metavar="CLASS", help="answer this class where its score passes a threshold"
    )
    rate = command.add_mutually_exclusive_group()
    rate.add_argument(
        "--false-alarms", type=probability, metavar="F", help="the share of others that may pass"
    )
    rate.add_argument(
        "--recall", type=probability, metavar="R", help="the share of the class that should pass"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cuefuse", description="Train and use image classifiers.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    cores: dict[str, Any] = {
        "type": _cores,
        "default": "all",
        "metavar": "N",
        "help": "cores to use (default: all)",
    }
    images: dict[str, Any] = {
        "metavar": "IMAGES",
        "help": "class folders, a label table, or another tool's export",
    }
    pairs: dict[str, Any] = {
        "nargs": "+",
        "action": "extend",
        "default": [],
        "metavar": "KEY=VALUE",
    }
    workdir: dict[str, Any] = {
        "type": Path,
        "metavar": "DIR",
        "help": "the work folder that trained the model (default: MODEL.work)",
    }
    train = command("train", "Score a classifier, then fit it to all images and save it.")
    train.epilog = "Arguments after -- go to snakemake."
    train.add_argument("images", **images)
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to write")
    train.add_argument("--preset", choices=PRESETS, help="default: auto")
    train.add_argument("--cores", **cores)
    train.add_argument(
        "--configfile",
        action="append",
        default=[],
        metavar="F",
        help="settings that amend the preset",
    )
    train.add_argument("--config", **pairs, help="further settings")
    train.add_argument("--profile", help="slurm, cluster, workstation, or a folder of your own")
    train.add_argument(
        "--workdir", type=Path, metavar="DIR", help="for the cache and report (default: MODEL.work)"
    )

    suggest = command("suggest", "Pick the images most worth labelling; writes path,suggested.")
    suggest.add_argument("images", type=Path, metavar="IMAGES", help="a folder to search")
    suggest.add_argument("-n", type=_count, default=50, metavar="N", help="how many (default: 50)")
    suggest.add_argument("--model", type=Path, help="pick those that this model doubts")
    suggest.add_argument("--out", type=Path, metavar="DIR", help="for label.html, to label them on")
    suggest.add_argument("--workdir", **workdir)
    suggest.add_argument("--cores", **cores)

    predict = command("predict", "Label images; writes path,label,score as CSV to standard output.")
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument("paths", nargs="+", metavar="PATH", help="images, or folders to search")
    predict.add_argument(
        "--top", type=_count, metavar="K", help="a row for each of the K likeliest"
    )
    _add_decision_options(predict)
    predict.add_argument(
        "--sort-into", type=Path, metavar="DIR", help="also copy each image to its label's folder"
    )
    predict.add_argument("--cores", **cores)

    evaluate = command("evaluate", "Score what predict answers on labelled images.")
    evaluate.add_argument("model", type=Path, metavar="MODEL")
    evaluate.add_argument("images", **images)
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="for the scores and a report")
    evaluate.add_argument("--config", **pairs, help="how to read the images, as for train")
    evaluate.add_argument("--workdir", **workdir)
    _add_decision_options(evaluate)
    evaluate.add_argument("--cores", **cores)

    export = command("export", "Write a model as one ONNX file, from pixels to predict's answer.")
    export.add_argument("model", type=Path, metavar="MODEL")
    export.add_argument(
        "--out", type=Path, required=True, metavar="FILE.onnx", help="the file to write"
    )
    _add_decision_options(export)

    info = command("info", "Describe a model, without importing anything that it names.")
    info.add_argument("model", type=Path, metavar="MODEL")

    explain = command(
        "explain", "Draw each cue's attribution map: where in the image its score comes from."
    )
    explain.add_argument("model", type=Path, metavar="MODEL")
    explain.add_argument("image", type=Path, metavar="IMAGE")
    explain.add_argument("--out", type=Path, required=True, metavar="PNG", help="the file to write")
    explain.add_argument("--label", help="explain this class instead")

    locate = command("locate", "Find objects; writes their boxes as CSV to standard output.")
    locate.add_argument("model", type=Path, metavar="MODEL")
    locate.add_argument("paths", nargs="+", metavar="PATH", help="images, or folders to search")
    locate.add_argument("--label", help="look for this class, not for the predicted ones")
    locate.add_argument(
        "--top", type=_count, default=1, metavar="K", help="up to K boxes a class (default: 1)"
    )
    locate.add_argument("--draw", type=Path, metavar="DIR", help="also draw each image's boxes")
    locate.add_argument("--cores", **cores)

    cache = command("cache", "Show what a work folder's cache holds, and what no result needs.")
    cache.add_argument(
        "workdir", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: here"
    )
    cache.add_argument("--clean", action="store_true", help="remove what no result needs")

    compare = command("compare", "Set two runs' scores side by side, and say if they agree.")
    for name in ("first", "second"):
        compare.add_argument(
            name,
            type=Path,
            metavar="RESULTS",
            help="such as results/photos, or a folder of results/reference",
        )

    command("run", "Run the packaged workflow here. All arguments go to snakemake.")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0, or 1 after a mistake or an unreadable image. Faulty arguments exit with 2."""
    words, parser = list(sys.argv[1:] if arguments is None else arguments), _parser()
    passes_on = words[:1] == ["run"] and words[1:] not in (["--help"], ["-h"])
    end = words.index("--") if words[:1] == ["train"] and "--" in words else len(words)
    options = parser.parse_args(["run"] if passes_on else words[:end])
    options.for_snakemake = words[1:] if passes_on else words[end + 1 :]
    if options.version:
        print(importlib.import_module("importlib.metadata").version("cuefuse"))
        return 0
    if not options.command:
        parser.print_help()
        return 2
    # Images, not matrix multiplications, are what is spread over the cores.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    collect_rarely()
    try:
        module = importlib.import_module(f"cuefuse.app.cli.{options.command}")
        return module.main(options)
    except BrokenPipeError:
        # As when piped into `head`. Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"cuefuse: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
