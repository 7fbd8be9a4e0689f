# Not a param, which would rerun the job when the environment moves.
os.environ["CUEFUSE_PYTHON"] = sys.executable


rule download:
    """Fetch the official archives that have a known checksum. No other rule asks for this."""
    log:
        LOGS + "/download.log",
    benchmark:
        LOGS + "/download.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    params:
        data=f"data={RUN.settings.data or ''}",
        names=f"datasets={','.join(RUN.settings.datasets)}",
        base=f"from={RUN.settings.download_from}",
    shell:
        '"$CUEFUSE_PYTHON" -m cuefuse.datasets.download {params:q} | tee {log:q}'
