from adbandit.store.days import DayReader


async def read_day(database, day):
    reader = DayReader(database)
    [rows] = [each async for each in reader.read([day])]
    return reader.by_place(rows)
