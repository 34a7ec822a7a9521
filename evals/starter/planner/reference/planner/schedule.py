from planner.graph import order, ready


def schedule(jobs, workers):
    if workers < 1:
        raise ValueError("at least one worker is needed")
    order(jobs)  # raises on a cycle
    starts, ends, now = {}, {}, 0
    while len(starts) < len(jobs):
        finished = {name for name, end in ends.items() if end <= now}
        names = sorted(ready(jobs, starts, finished), key=lambda n: (-jobs[n].duration, n))
        for name in names[: workers - len(starts) + len(finished)]:
            starts[name], ends[name] = now, now + jobs[name].duration
        now = min(end for end in ends.values() if end > now)
    return starts
