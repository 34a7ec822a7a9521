"""The roles: their documents, prompts and reply parsing."""

from greensand.roles.documents import Design, Requirements, Spec
from greensand.roles.messages import SourceChanged
from greensand.roles.role import Role

__all__ = ["Design", "Requirements", "Role", "SourceChanged", "Spec"]
