# Snakemake applies this profile to every run.
# Files are written whole or not at all, and named by their content's identity,
# so a killed run needs no unlocking and can simply be started again.
ignore-incomplete: true
# For --report and the like, which do not heed the line above.
rerun-incomplete: true
nolock: true
scheduler: greedy
# A path already tells its settings and inputs apart; an edited rule is no reason to describe again.
rerun-triggers: mtime
# Without `source-cache`, which Snakemake would keep in a home folder that may be read-only.
shared-fs-usage:
  - persistence
  - input-output
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies
