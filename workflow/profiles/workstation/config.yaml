# All cores, and as much as can be finished after a failure.
# Add `--resources mem_mb=N` to hold the jobs that run at once to N megabytes.
cores: all
keep-going: true
