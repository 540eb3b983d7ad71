"""What every summary records of a run's inputs."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from ogive.data.responses import Responses
from ogive.data.tables import fingerprint
from ogive.items.standard import Standard
from ogive.version import __version__


def provenance(files: Iterable[Path]) -> dict[str, object]:
    """The version, and each input's SHA-256."""
    return {"version": __version__, "inputs": {str(file): fingerprint(file) for file in files if file.is_file()}}


def standard_record(standard: Standard | None) -> dict[str, object]:
    """The pass marks that applied."""
    return {"cut_theta": standard.cuts[0], "standard": asdict(standard)} if standard else {}


def reading_record(responses: Responses) -> dict[str, object]:
    """How the responses were read."""
    policy = asdict(responses.policy) | {"weight_kind": responses.weight_kind}
    return {"blanks": asdict(responses.blanks) | {"policy": policy}, "columns": responses.columns}
