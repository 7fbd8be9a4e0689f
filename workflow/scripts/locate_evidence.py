import cuefuse.jobs.start
from cuefuse.jobs.boxes import (
    Found,
    by_attribution,
    read_true_boxes,
    searched_images,
    write_records,
)
from cuefuse.jobs.context import job
from cuefuse.jobs.descriptors import open_pictures
from cuefuse.jobs.lists import Split, read_shard_lists
from cuefuse.model.file import read_model

with job(snakemake) as (inputs, outputs, params):
    model, listed = read_model(inputs.model[0]), read_shard_lists(inputs.images)
    searched = searched_images(Split.read(inputs.splits[0]))
    images = {image: path for image, path in listed.items() if image in searched}
    pictures = open_pictures(
        model.classifier, images, (model.size, model.pixels), inputs.keypoints, inputs.descriptors
    )
    found = by_attribution(model, pictures, read_true_boxes(inputs.objects[0]))
    write_records(outputs.boxes, Found, found)
