"""What users call: `train`, `suggest`, the Snakemake launcher and the command line."""
