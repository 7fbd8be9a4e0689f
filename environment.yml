name: cuefuse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # conda-forge has no Snakemake, and pyproject.toml alone holds the version bounds.
  - pip:
      - -e .
