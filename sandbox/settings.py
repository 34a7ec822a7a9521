"""How containers are made, and what they may use."""

from pydantic import BaseModel, ConfigDict, Field


class SandboxSettings(BaseModel):
    """The defaults suit a laptop. No setting gives a container a network or a host folder."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    engine: str | None = Field(default=None, min_length=1)
    """The engine's address. None looks at DOCKER_HOST, the active context, then usual sockets."""
    image: str | None = Field(default=None, min_length=1)
    """A base image of your own, with `python` 3.11 or newer. The tools are added to it."""
    python: str = Field(default="3.12", pattern=r"^3\.(1[1-9]|[2-9]\d)$")
    """Chooses the base image `python:X-slim`. One built from Debian's packages has Debian's."""
    runtime: str | None = Field(default=None, min_length=1)
    """The container runtime, such as `runsc` for gVisor. None is the engine's default."""
    memory_mb: int = Field(default=2048, ge=128)
    """Memory for one container, its scratch space included. There is no swap."""
    processes: int = Field(default=256, ge=16)
    """Processes and threads in one container."""
    cpus: float = Field(default=2, ge=0.1)
    """Cores for one container, or all that the engine has if that is fewer."""
    scratch_mb: int = Field(default=1024, ge=8)
    """Space for the project's copy, home and temporary files: at most half of the memory."""
    ahead: int = Field(default=2, ge=0, le=64)
    """The most containers that are kept started ahead of need."""
    jobs: int | None = Field(default=None, ge=1)
    """Jobs that run at once. None is the engine's number of cores, and at least 2."""
