rule encode_images:
    """Describe a shard's images once, and encode them under every dictionary."""
    input:
        unpack(RUN.inputs("encodings")),
    output:
        encodings=CACHE + "/encodings/{job}.npz",
    log:
        LOGS + "/encodings/{job}.log",
    benchmark:
        LOGS + "/encodings/{job}.tsv"
    threads: 1
    resources:
        mem_mb=RUN.memory_mb("encodings"),
        runtime=RUN.minutes("encodings"),
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.pipeline encode_images {input.order:q} {log:q}'
