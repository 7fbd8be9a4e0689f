include: "workflow/Snakefile"


# Snakemake ignores a default target in an included file.
rule default:
    default_target: True
    input:
        rules.all.input,
    localrule: True
