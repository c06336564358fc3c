from adbandit.store.days import COLUMNS, DayReader


async def read_day(database, day):
    """For each place, the metrics that are not 0."""
    reader = DayReader(database)
    [rows] = [each async for each in reader.read([day])]
    return {
        reader.places[at]: {metric: n for metric, n in zip(COLUMNS, counts, strict=True) if n}
        for at, counts in zip(rows.places.tolist(), rows.counts.tolist(), strict=True)
    }
