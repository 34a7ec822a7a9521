"""Makes the answers to the product manager's questions part of the spec."""

from greensand.orchestrator.runtime.errors import NeedsReview
from greensand.orchestrator.runtime.phrases import count
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.team import Team
from greensand.roles import product_manager
from greensand.roles.documents.questions import Answered
from greensand.roles.questions import as_amendment, under_defaults


def settle_questions(team: Team) -> None:
    """An answer that is not the default is an amendment that has the requirements rewritten."""
    plan = team.state.plan
    if not plan.requirements.questions:
        return
    if plan.waiting and team.asks:
        raise NeedsReview(f"The product manager has {count(len(plan.waiting), 'question')}.")
    for question in plan.waiting:
        default = Answered(question=question.id, text=question.default)
        team.pool.publish(USER, f"answer/{question.id}", default)
    team.pool.publish(USER, "answers", as_amendment(plan.questions))
    if not any(question.differs for question in plan.questions):
        document = under_defaults(plan.requirements, plan.spec_text)
        team.pool.publish(product_manager.PARTICIPANT, "product_manager/defaults", document)
