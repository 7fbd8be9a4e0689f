"""Run a command, and print as JSON what each Slurm job asked for and held at most, in MB."""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

if __name__ == "__main__":
    jobs, command = {}, subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
    while command.poll() is None:
        held, asked = Counter(), {}
        for process in psutil.process_iter():
            with suppress(psutil.Error, KeyError):
                variables = process.environ()
                held[job := variables["SLURM_JOB_ID"]] += process.memory_info().rss / 2**20
                asked[job] = int(variables["SLURM_MEM_PER_NODE"])
        for job, limit in asked.items():
            jobs[job] = [limit, max(round(held[job]), jobs.get(job, [0, 0])[1])]
        time.sleep(0.1)
    print(json.dumps(list(jobs.values())))
    sys.exit(command.returncode)
