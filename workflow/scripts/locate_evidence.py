from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.model.file import read_model
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.boxes import (
    Found,
    by_evidence,
    read_true_boxes,
    searched_images,
    write_records,
)
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import Split, read_shard_lists

with job(snakemake) as (inputs, outputs, params):
    model, listed = read_model(Path(inputs.model[0])), read_shard_lists(paths(inputs.images))
    searched = searched_images(Split.read(Path(inputs.splits[0])))
    images = {image: path for image, path in listed.items() if image in searched}
    kept = paths(inputs.keypoints), paths(inputs.descriptors)
    pictures = open_pictures(model.classifier, images, model.size, model.pixels, *kept)
    found = by_evidence(model, pictures, read_true_boxes(Path(inputs.objects[0])))
    write_records(Path(outputs.boxes), Found, found)
