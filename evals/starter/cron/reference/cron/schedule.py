from datetime import datetime, time, timedelta
from itertools import product

from cron.fields import parse_field

ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *"}


class Schedule:
    def __init__(self, expression):
        minute, hour, day, month, weekday = ALIASES.get(expression, expression).split()
        self._times = set(product(parse_field(hour, 0, 23), parse_field(minute, 0, 59)))
        self._days = parse_field(day, 1, 31)
        self._months = parse_field(month, 1, 12)
        self._weekdays = {value % 7 for value in parse_field(weekday, 0, 7)}
        self._combine = all if "*" in (day, weekday) else any

    def matches(self, moment):
        return self._on(moment) and (moment.hour, moment.minute) in self._times

    def next_after(self, moment):
        days = (moment.date() + timedelta(days=n) for n in range(9 * 366))
        for day in filter(self._on, days):
            for hour, minute in sorted(self._times):
                if (found := datetime.combine(day, time(hour, minute))) > moment:
                    return found
        raise ValueError("it never fires")

    def _on(self, day):
        fields = (day.day in self._days, day.isoweekday() % 7 in self._weekdays)
        return day.month in self._months and self._combine(fields)
