"""The `tools` tactics. Documents are asked for as in `text`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from greensand.roles import project_manager, qa
from greensand.roles.admission import Rules
from greensand.roles.brief import brief, requirements_of
from greensand.roles.context import Context
from greensand.roles.documents.fixing import Approach, Assignment
from greensand.roles.documents.plan import Requirement, Task, TaskGraph
from greensand.roles.documents.tests import TestsAdmitted
from greensand.roles.engineer import FixOptions, Work, WorkingCopy, within
from greensand.roles.ports import ModelChanged, NoUsableReply
from greensand.roles.tactics.base import Habits, Tactics
from greensand.roles.tactics.text.capable import Text
from greensand.roles.tactics.tools.outside import WithOutside
from greensand.roles.tactics.tools.thread import Logbook, Thread, Toolkit
from greensand.roles.tactics.tools.toolbox import Toolbox, Workplace
from greensand.roles.tactics.tools.workplaces import EngineersPlace, QaPlace

_ONE_ENGINEER = 0.2  # of the window: a shorter spec is one task
_OUTSIDE_RESULT = 0.12
_ANEW = "/anew"


@dataclass(frozen=True)
class Tools(Text):
    logbook: Logbook
    choose: Callable[[Context], Tactics]

    @property
    def habits(self) -> Habits:
        return Habits(batch=40)

    async def tasks(self, step: str) -> TaskGraph:
        plan = self.context.state.plan
        if len(plan.spec_text) <= self.context.room(_ONE_ENGINEER):
            return project_manager.one_task(plan.design)
        return await super().tasks(step)

    async def write(self, step: str, task: Task, copy: WorkingCopy) -> Work:
        assignment = Assignment(task=task.id, files=task.files, failures=())
        other = await self._engineer(step, assignment, FixOptions(), copy)
        return await other.write(step + _ANEW, task, copy) if other else Work()

    async def fix(
        self, step: str, assignment: Assignment, options: FixOptions, copy: WorkingCopy
    ) -> Work:
        other = await self._engineer(step, assignment, options, copy)
        return await other.fix(step + _ANEW, assignment, options, copy) if other else Work()

    def _ladder(self) -> list[Approach]:
        return ["edit", "investigate", "rewrite"]

    async def _engineer(
        self, step: str, assignment: Assignment, options: FixOptions, copy: WorkingCopy
    ) -> Tactics | None:
        context, plan = self.context, self.context.state.plan
        values = {
            "task": next(task for task in plan.graph.tasks if task.id == assignment.task),
            "shares_work": len(plan.graph.tasks) > 1,
            "failures": assignment.failures[:12],
            "rulings": [r for r in context.state.loop.rulings if r.decision == "upheld"],
            "stalled": options.stalled,
            "edited": context.hand_edits,
            "reading": self._reading([*assignment.files, "README.md"], context.existing),
            "disputes": self.preferences.disputes,
        }
        place = EngineersPlace(context, copy, assignment.failures, self.preferences.disputes)
        stage = "fix" if assignment.failures else "write"
        async with self.logbook.floor:
            return await self._converse(
                f"engineer/{assignment.task}", step, place, values, stage, stuck=options.afresh
            )

    async def tests(self, order: qa.Order, rules: Rules) -> TestsAdmitted:
        tests, is_collected = (
            self.context.state.tests.files,
            self.context.language.paths.is_collected,
        )
        support = [path for path in tests if tests[path] and not is_collected(path)]
        place = QaPlace(self.context, order, replace(rules, folder=f"{rules.folder}/acceptance"))
        values = {
            "ordered": order.requirements,
            "reading": self._reading(support, tests),
            "admitted": sorted(filter(is_collected, tests)),
            "folder": place.rules.folder,
            "reasons": order.reasons,
            "gaps": order.gaps,
            "unproved": order.purpose == "fresh",
            "written": qa.written_for(self.context, order),
        }
        async with self.logbook.floor:
            other = await self._converse(
                "qa", f"qa/{order.name}", place, values, order.stage, ordered=order.requirements
            )
            if not other:
                return await place.admitted()
        return await other.tests(replace(order, name=order.name + _ANEW), rules)

    def _reading(self, paths: Sequence[str], files: Mapping[str, str]) -> dict[str, str]:
        """An update's first turn would only ask for these."""
        is_update = self.context.state.plan.requirements.revision
        return within(files, paths, self.context.room(0.05)) if is_update else {}

    async def _converse(
        self,
        name: str,
        step: str,
        place: Workplace,
        values: Mapping[str, object],
        stage: str,
        *,
        stuck: bool = False,
        ordered: Sequence[Requirement] = (),
    ) -> Tactics | None:
        """Returns the tactics that must take the step over, if these cannot finish it."""
        context, plan, role = self.context, self.context.state.plan, name.partition("/")[0]
        overview = context.language.project_map.project_map(
            context.existing, plan.spec_text, context.room(0.03)
        )
        ids = [requirement.id for requirement in (*plan.requirements.in_hand, *ordered)]
        shown = brief(context, requirements_of(plan, ids), plan.design.paths)
        values = {**shown, **values, "project_map": overview}

        def work(fresh: bool) -> str:
            return context.turns(f"tools/{role}_work", {**values, "fresh": fresh})[0].text

        how = {"needs": 2000, "wants": 32_000, "stage": stage, "stronger": stuck}
        opening = context.request(step, f"tools/{role}", values, **how)
        try:
            async with AsyncExitStack() as stack:
                toolbox: Toolkit = Toolbox(context, place, stack)
                if context.outside:
                    session = await stack.enter_async_context(context.outside.session())
                    toolbox = WithOutside(toolbox, session, context.room(_OUTSIDE_RESULT))
                thread = Thread(
                    name,
                    step,
                    context.model,
                    opening,
                    work,
                    self.logbook,
                    toolbox,
                    context.memos,
                    bool(plan.requirements.revision),
                )
                await thread.run(afresh=stuck or step.endswith(_ANEW))
        except ModelChanged as change:
            return self.choose(replace(context, model=change.model))
        except NoUsableReply:
            return Text(context, self.preferences, self.explores)
        return None
