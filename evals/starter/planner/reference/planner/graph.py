from planner.parse import PlanError


def ready(jobs, started, finished):
    return [name for name in jobs if name not in started and set(jobs[name].needs) <= finished]


def order(jobs):
    done = []
    while names := ready(jobs, done, set(done)):
        done.append(min(names))
    if len(done) < len(jobs):
        raise PlanError("the jobs form a cycle")
    return done


def shortest_time(jobs):
    ends = {}
    for name in order(jobs):
        ends[name] = jobs[name].duration + max((ends[n] for n in jobs[name].needs), default=0)
    return max(ends.values(), default=0)
