# Needs the extra `cluster`, and your scheduler's commands to submit, ask for and cancel a job.
# docs/cluster.md has examples.
executor: cluster-generic
jobscript: jobscript.sh
jobs: 100
# Each retry doubles a job's memory and time.
retries: 2
latency-wait: 60
show-failed-logs: true
# A pyramid takes less time than starting a job does, so several are built in turn on one core.
groups:
  - build_pyramids=pyramids
group-components:
  - pyramids=6
cores: 1
