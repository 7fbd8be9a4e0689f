from pathlib import Path

from cuefuse.core.roles import loaded_states
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.images import open_pictures, reading_of, write_descriptors
from cuefuse.runs.lists import read_shard_lists
from cuefuse.runs.networks import read_networks
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    cue, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    kept = paths(inputs.keypoints), paths(inputs.descriptors)
    pictures = open_pictures(cue, images, *reading_of(params), *kept)
    states = loaded_states([cue]) | read_networks(paths(inputs.networks))
    write_descriptors(Path(outputs.descriptors), cue, pictures, states)
