"""Draw the images that the manual's examples use, into the working folder.

photos/ and later/ have a folder for each class. pile/ holds the same images as photos/ without
their labels, and new/ holds three more of each class.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from cuefuse.datasets.demo import draw_demo

SHAPES = "red_star", "red_disc", "blue_disc"

if taken := [name for name in ("photos", "later", "pile", "new") if Path(name).exists()]:
    sys.exit(f"{taken[0]} exists already. Run this in an empty folder.")

with tempfile.TemporaryDirectory() as spare:
    draw_demo(drawn := Path(spare, "drawn"), images_a_class=24)
    files = [file for name in SHAPES for file in sorted((drawn / name).iterdir())]
    for number, file in enumerate(files):
        name = f"{file.parent.name}/{number}.png"
        for_training = [f"photos/{name}", f"pile/{number}.png"]
        others = {0: [f"new/{number // 8 + 1}.png"], 1: [f"later/{name}"]}
        for target in map(Path, others.get(number % 8, for_training)):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
