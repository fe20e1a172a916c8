"""All that a cube says of itself, typed. It is stored as the root's attributes, which may be a stranger's."""

import itertools
import json
import re
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from runner.core.bounds import Bound
from runner.core.dependencies import Dependency
from runner.core.identity import Identity, Label
from runner.core.meanings import Meaning, Notation
from runner.core.measure import Variable
from runner.core.study import Study
from runner.core.sweep import Exclusion, Find
from runner.core.threshold_search import Search

FORMAT_VERSION = 3
Place = tuple[Label, ...]
"""A cell's labels, in the order of the cube's axes."""
Reasons = Mapping[Place, str]

_SCALARS = (
    *("kind", "description", "experiment", "confidence", "headline"),
    *("summaries_current", "summaries_checksum", "facts_lost", "merging"),
)
_NESTED = (
    "axes",
    "facts",
    "figure",
    "bounds",
    "exclude",
    "find",
    "versions",
    "runs",
    "submission",
    "dependencies",
    "studies",
)
"""These are stored as JSON, for netCDF's sake."""
REASONS = ("infeasible_reasons", "failed_reasons", "noted_reasons")
ATTRIBUTES = (
    *("format_version", "measure", "root_seed", "identity", "variables", "meanings", "coordinates"),
    *_SCALARS,
    *_NESTED,
    *REASONS,
)
_TYPES = {"bool": bool, "int": int, "float": float}
_PARTS = ("trials", "doubtful", "unfinished", "least", "most", "sd")
_MOST_REASONS = 10_000
"""The most cells whose reason is kept. Every reader loads the attributes, so they must stay small."""
_FOLDERS = re.compile(r"(?:file://|(?<![\w./)\]]))~?/(?:[^\s/'\"]+/)+")
_TRACEBACK = re.compile(r'\s*\n\s*File ".*', re.DOTALL)


@dataclass(frozen=True)
class Run:
    """The record of one run."""

    status: str
    """running, and then finished, interrupted or failed."""
    started: str
    experiment: str
    changes: tuple[str, ...]
    seeds: int
    stop: Mapping[str, float] | None
    machine: str
    versions: Mapping[str, str]
    search: Search | None = None
    ended: str = ""
    seconds: float = 0.0
    computed: int = 0
    failed: int = 0
    error: str = ""


@dataclass(frozen=True)
class Submitted:
    """A driver that `submit` has started: a batch job with a name, or a process on some host."""

    driver: str = ""
    submitted: str = ""
    runs: int = -1
    """How many runs the cube had had by then."""
    cancelled: bool = False
    job_name: str = ""
    cluster: str = ""
    """The SLURM cluster that took the job, if it was sent to one by name."""
    host: str = ""
    pid: int = 0
    born: float = 0.0


@dataclass(frozen=True)
class Manifest:
    kind: str
    identity: Identity
    axes: tuple[str, ...]
    variables: tuple[Variable, ...]
    """The headline is first."""
    notations: Mapping[str, Notation]
    facts: Mapping[str, str] = field(default_factory=dict)
    """The name and summary of each further array over the axes."""
    dependencies: tuple[Dependency, ...] = ()
    studies: tuple[Study, ...] = ()
    """The experiments that together give all its trials, oldest first."""

    description: str = ""
    experiment: str = ""
    figure: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, Bound] = field(default_factory=dict)
    confidence: float = 0.95
    exclude: tuple[Exclusion, ...] = ()
    find: Find | None = None
    """The question of a threshold search. No other kind of cube has one."""
    headline: str = ""
    """The rate that it searches."""

    versions: Mapping[str, str] = field(default_factory=dict)
    runs: tuple[Run, ...] = ()
    submission: Submitted = Submitted()
    infeasible_reasons: Reasons = field(default_factory=dict)
    failed_reasons: Reasons = field(default_factory=dict)
    noted_reasons: Reasons = field(default_factory=dict)
    summaries_current: bool = False
    summaries_checksum: str = ""
    facts_lost: bool = False
    merging: bool = False
    others: Mapping[str, Any] = field(default_factory=dict)
    """Attributes that are not ours, which are kept as they are."""

    def __post_init__(self) -> None:
        named = _named_apart(self.variables, [*self.axes, *self.identity.settings])
        object.__setattr__(self, "variables", named)

    @property
    def budgeted(self) -> bool:
        """Whether trials can run out of budget."""
        return "budget" in self.axes or "budget" in self.identity.settings

    def attributes(self) -> dict[str, Any]:
        """Return what is stored. Messages lose the folders of their paths, and any lines of code."""
        runs = [
            replace(run, error=_shareable(run.error), changes=tuple(map(_shareable, run.changes)))
            for run in self.runs
        ]
        nested = {
            **{name: getattr(self, name) for name in _NESTED},
            **{name: _grouped(getattr(self, name)) for name in REASONS},
            "runs": runs,
            "variables": [
                _StoredVariable(each.name, each.type.__name__, each.summary, each.small)
                for each in self.variables
            ],
            "meanings": _Meanings({each.name: each.meaning for each in self.variables}, self.notations),
        }
        scalars = {name: getattr(self, name) for name in _SCALARS}
        return {
            **self.others,
            "format_version": FORMAT_VERSION,
            "measure": self.identity.measure,
            "root_seed": self.identity.root_seed,
            "identity": self.identity.to_json(),
            # netCDF has no booleans among its attributes.
            **{name: int(each) if isinstance(each, bool) else each for name, each in scalars.items()},
            **{name: json.dumps(each, ensure_ascii=False, default=vars) for name, each in nested.items()},
        }

    @classmethod
    def parse(cls, attributes: Mapping[Any, Any]) -> "Manifest":
        """Read today's attributes, or raise one of `metadata.FAULTS`."""
        fields = {name: json.loads(attributes[name]) for name in _NESTED if name in attributes}
        fields |= {name: attributes[name] for name in _SCALARS if name in attributes}
        fields = {name: _typed(name, each, _HINTS[name]) for name, each in fields.items()}
        for name in REASONS:
            groups = _typed(name, json.loads(attributes.get(name, "[]")), list[_Group])
            fields[name] = {place: group.reason for group in groups for place in group.cells}
        meanings = _typed("meanings", json.loads(attributes["meanings"]), _Meanings)
        variables = tuple(
            Variable(each.name, _TYPES[each.type], each.summary, each.small, meanings.variables[each.name])
            for each in _typed("variables", json.loads(attributes["variables"]), list[_StoredVariable])
        )
        if len(variables) != len(meanings.variables):
            raise ValueError("variables is not as it should be")
        manifest = cls(
            identity=Identity.from_json(attributes["identity"]),
            variables=variables,
            notations=meanings.parameters,
            others={name: each for name, each in attributes.items() if name not in ATTRIBUTES},
            **fields,
        )
        for what, holds in manifest._consistency(attributes).items():
            if not holds:
                raise ValueError(f"{what} is not as it should be")
        return manifest

    def _consistency(self, attributes: Mapping[Any, Any]) -> dict[str, bool]:
        identity, places = self.identity, itertools.chain(*(getattr(self, name) for name in REASONS))
        return {
            "measure": attributes["measure"] == identity.measure,
            "root_seed": attributes["root_seed"] == identity.root_seed and 0 <= identity.root_seed < 2**63,
            "identity": all(set(each.along) <= set(self.axes) for each in identity.settings.values()),
            "variables": bool(self.variables),
            "confidence": 0 < self.confidence < 1,
            "a reason": all(len(place) == len(self.axes) for place in places),
        }


_HINTS = typing.get_type_hints(Manifest)


@dataclass
class _StoredVariable:
    name: str
    type: str
    summary: str
    small: bool


@dataclass
class _Meanings:
    variables: Mapping[str, Meaning]
    parameters: Mapping[str, Notation]


@dataclass
class _Group:
    reason: str
    cells: list[Place]


def _typed(name: str, value: Any, hint: Any) -> Any:
    try:
        return msgspec.convert(value, hint, strict=hint is not bool)
    except msgspec.ValidationError as error:
        raise ValueError(f"{name}: {error}") from None


def _grouped(reasons: Reasons) -> list[_Group]:
    groups: dict[str, list[Place]] = {}
    for place, reason in itertools.islice(reasons.items(), _MOST_REASONS):
        groups.setdefault(reason, []).append(place)
    return [_Group(_shareable(reason), places) for reason, places in groups.items()]


def _shareable(message: str) -> str:
    return _FOLDERS.sub("", _TRACEBACK.sub("", message))


def _named_apart(variables: Sequence[Variable], parameters: Sequence[str]) -> tuple[Variable, ...]:
    """Return the variables, each with a prefix if a summary of it would take a name that the user has."""
    names = [*parameters, *(name for each in variables for name in (each.name, *each.summaries))]
    taken = {name.casefold() for name in names}
    clashing = {
        each.name for each in variables for part in _PARTS if f"{each.name}_{part}".casefold() in taken
    }
    return tuple(replace(each, prefix="_" if each.name in clashing else "") for each in variables)
