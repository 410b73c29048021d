"""What `steelviz record` hands to each process of a job, through the environment."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass

VARIABLE = "STEELVIZ_RECORD"
MIB = 2**20


@dataclass(frozen=True)
class JobSettings:
    folder: str  # absolute, since the job may change its working folder
    script: str = ""  # its name, for viewers to show
    seconds: float = 2.0
    breakpoints: Sequence[str] = ()
    worlds: int | None = None  # so many from the first are recorded
    files: int = 3  # for each fault of a solver
    memory: int = 1024 * MIB  # bytes on the device, for each solver
    disk: int = 1024 * MIB  # bytes in the folder

    def as_environment(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(asdict(self))}

    @classmethod
    def from_environment(cls) -> "JobSettings":
        return cls(**json.loads(os.environ[VARIABLE]))
