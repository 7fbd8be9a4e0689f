"""The workflow's two halves: planning in Snakemake's main process, and the jobs that it runs."""
