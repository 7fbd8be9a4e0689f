# How well the default preset's maps and boxes find VOC 2007's objects. Needs its Annotations folder.
#
#   snakemake --cores 2 --configfile config/pointing.yaml --config data=DIR

extends: auto
datasets: [voc2007]
# The search for boxes reads them again.
keep_descriptors: [network]

locations:
  evidence:
    title: Boxes from image labels alone
    method: evidence
    experiments: {auto: auto}
