"""A config that was written for published data sets, applied to a user's images."""

from cuefuse.config.schema import Settings, Table

_EVERYWHERE = {"datasets": None}


def for_own_images(settings: Settings, name: str) -> Settings:
    """Run every experiment, claim and figure on the images, and drop what a paper printed."""
    sections = {
        "experiments": {
            n: e.model_copy(update=_EVERYWHERE) for n, e in settings.experiments.items()
        },
        "figures": {n: f.model_copy(update=_EVERYWHERE) for n, f in settings.figures.items()},
        "claims": [claim.model_copy(update=_EVERYWHERE) for claim in settings.claims],
        "tables": {n: _without_paper(table, name) for n, table in settings.tables.items()},
    }
    return settings.model_copy(update={key: new for key, new in sections.items() if new})


def _without_paper(table: Table, name: str) -> Table:
    """The paper's layout goes too, since its cells give another data set's settings."""
    if not any(row.paper for row in table.rows):
        return table
    rows = [row.model_dump(include={"experiment", "label", "ours"}) for row in table.rows]
    kept = table.model_dump(include={"metric", "contest", "across"})
    return Table(title=f"{table.title}: the same methods on {name}", rows=rows, **kept)
