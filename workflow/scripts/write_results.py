import cuefuse.jobs.start
from cuefuse.app.run_outputs import write_model, write_record
from cuefuse.jobs.context import job
from cuefuse.reporting.results import write_scores
from cuefuse.results.run import load_planned_run

with job(snakemake) as (inputs, outputs, params):
    run = load_planned_run(inputs.plans[0])
    write_scores(run)
    if run.settings.save_model:
        write_model(run, outputs.model, outputs.training_images)
    written = {*vars(outputs).values(), *inputs.results} - {outputs.key, outputs.record}
    write_record(run, params.key, written, params.configs)
