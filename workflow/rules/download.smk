rule download:
    log:
        LOGS + "/download.log",
    benchmark:
        LOGS + "/download.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    """Fetch the official archives that have a known checksum. No other rule asks for this."""
    params:
        arguments=RUN.download_arguments,
    shell:
        "{PYTHON:q} -m cuefuse.datasets.download {params.arguments:q} | tee {log:q}"
