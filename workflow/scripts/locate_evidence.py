import cuefuse.pipeline.start
from cuefuse.model.file import read_model
from cuefuse.pipeline.job import job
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
    model, listed = read_model(inputs.model[0]), read_shard_lists(inputs.images)
    searched = searched_images(Split.read(inputs.splits[0]))
    images = {image: path for image, path in listed.items() if image in searched}
    kept = inputs.keypoints, inputs.descriptors
    pictures = open_pictures(model.classifier, images, (model.size, model.pixels), *kept)
    found = by_evidence(model, pictures, read_true_boxes(inputs.objects[0]))
    write_records(outputs.boxes, Found, found)
