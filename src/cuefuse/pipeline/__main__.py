"""Runs one job of the workflow: `python -m cuefuse.pipeline RULE ORDER LOG`."""

import importlib
import logging
import sys
from pathlib import Path

from cuefuse.core.errors import InputError
from cuefuse.core.memory import tune_memory
from cuefuse.pipeline.cache import Job

# A job imports only the module that it needs.
_MODULES = {
    "sample_descriptors": "describing",
    "learn_dictionaries": "describing",
    "encode_images": "describing",
    "fit_classifiers": "fitting",
    "export_model": "exporting",
    "write_results": "results",
}


def main(rule: str, order: Path, log: Path) -> None:
    logger = logging.getLogger("cuefuse")
    tune_memory()
    try:
        logging.basicConfig(filename=log, format="%(asctime)s %(message)s", encoding="utf-8")
        logging.captureWarnings(True)
        logger.setLevel(logging.INFO)
        logger.info("Started %s for %s", rule, order)
        run = getattr(importlib.import_module(f"cuefuse.pipeline.{_MODULES[rule]}"), rule)
        if rule == "write_results":
            run(order)
        else:
            run(Job.read(order), order.parents[2])
        logger.info("Finished")
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        logger.exception("Failed")
        logger.error("cuefuse: error: %s", cause)
        sys.exit(f"cuefuse: error: {cause}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
