"""The participants who are not roles, and the pool that all of them share."""

from typing import Any

from greensand.orchestrator.runtime.pool import Pool
from greensand.roles.documents.fixing import Dispute, GaveUp, RoundEnded, RoundStarted
from greensand.roles.documents.lessons import Learned, Previewed, Recalled
from greensand.roles.documents.proofs import Claimed, GapsRaised
from greensand.roles.documents.questions import Answered
from greensand.roles.documents.source import FilesKept, Locked, SourceChanged
from greensand.roles.documents.spec import Amendment, Approved, Memo, Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.documents.verdicts import Baseline, Note
from greensand.roles.participant import Participant
from greensand.roles.state import digest

USER = Participant(
    "user",
    (),
    (Spec, GivenTests, Amendment, Memo, Answered, Approved, SourceChanged, FilesKept, Claimed),
)
ORCHESTRATOR = Participant(
    "orchestrator",
    (),
    (Baseline, SourceChanged, Locked, RoundStarted, RoundEnded, GaveUp, Dispute, Note, GapsRaised),
)
MEMORY = Participant("memory", (), (Recalled, Previewed, Learned))


def note(pool: Pool[Any], text: str) -> None:
    """Tell the user something with the result, once."""
    pool.publish(ORCHESTRATOR, f"note/{digest(text)}", Note(text=text))
