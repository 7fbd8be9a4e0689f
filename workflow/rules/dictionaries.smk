rule sample_descriptors:
    """Draw a few descriptors of every cue from some training images."""
    input:
        unpack(RUN.inputs("samples")),
    output:
        samples=CACHE + "/samples/{job}.npz",
    log:
        LOGS + "/samples/{job}.log",
    benchmark:
        LOGS + "/samples/{job}.tsv"
    threads: 1
    resources:
        mem_mb=RUN.memory_mb("samples"),
        runtime=RUN.minutes("samples"),
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline sample_descriptors {input.order:q} {log:q}'


rule learn_dictionaries:
    """Learn one dictionary for each split."""
    input:
        unpack(RUN.inputs("dictionaries")),
    output:
        dictionaries=CACHE + "/dictionaries/{job}.npz",
    log:
        LOGS + "/dictionaries/{job}.log",
    benchmark:
        LOGS + "/dictionaries/{job}.tsv"
    threads: 1
    resources:
        mem_mb=RUN.memory_mb("dictionaries"),
        runtime=RUN.minutes("dictionaries"),
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline learn_dictionaries {input.order:q} {log:q}'
