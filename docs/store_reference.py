"""Copy finished runs to results/reference, without anything that shows or lists their images."""

import json
import shutil
import sys
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results"
STORED = "scores.csv", "choices.csv", "claims.md", "tables/*", "latex/*", "figures/*"


def store(run: Path, target: Path) -> None:
    record = json.loads((run / "run.json").read_text())
    provenance, data = record["provenance"], record["settings"]["data"]
    if provenance["dirty"] or not provenance["commit"]:
        sys.exit(f"{run} was not made by a clean commit. Commit your changes, and run again.")
    provenance["command"] = provenance["command"].replace(data, "DIR")
    shutil.rmtree(target, ignore_errors=True)
    for name in record["files"]:
        if any(map(Path(name).match, STORED)) and not Path(name).match("figures/*-size.*"):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(run / name, target / name)
    (target / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        store(RESULTS / name, RESULTS / "reference" / name)
