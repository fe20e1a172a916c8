"""The manual's generated tables and API entries. `python -m tests.reference_pages` rewrites them."""

import itertools
import re
from pathlib import Path

from results.pages import with_tables
from runner.claims.ledger import entries
from runner.core.identity import as_text
from runner.files.options import FOR_ALL, FOR_FILES
from runner.measures.catalogue import built_in
from runner.measures.properties import PROPERTIES
from runner.spec.reference import method_rows
from tests.api_page import api_entry

DOCS = Path(__file__).parent.parent / "docs"
_API = re.compile(r"(<!-- api: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_OF_FILES = {each.name for each in (*FOR_ALL, *FOR_FILES)}
_SIZES = ("n", "k", "true_k", "size_ratio", "cluster_sizes", "smallest_size", "points_per_cluster")
_USUAL = {
    "measure": ("embed",),
    "data": (*_SIZES, "dim", "noise", "noise_distance", "standardise", "lingoes", *_OF_FILES),
    "transform": ("shrink", "space"),
}


def claim_row(entry):
    claim = entry.claim
    proof = f" [Our proof](proofs.md#{claim.proof_anchor})." if claim.proved_in else ""
    return f"`{claim.id}`", entry.status, claim.statement + proof


def rows(name):
    """Leave out what the page says once for all rows, and what another page defines."""
    registry = built_in()
    if name == "claims":
        return [("Claim", "Status", "Statement, in our words"), *map(claim_row, entries())]
    if name == "parameters":
        return [
            ("Name", "Default", "Meaning"),
            *map(parameter_row, sorted(registry.parameters.keys() - _OF_FILES)),
        ]
    header, *body = method_rows(registry, name)
    if name == "quantity":
        criteria = {each.replace("-", "_") for each in registry.names("criterion")}
        return quantity_rows([row for row in body if row[0].removesuffix("_ratio") not in criteria])
    body = [
        (
            f"`{first}`",
            summary,
            ", ".join(each for each in taken.split(", ") if each not in _USUAL.get(name, ())),
        )
        for first, summary, taken in body
        if first not in PROPERTIES
    ]
    return [row[: 3 if any(each[2] for each in body) else 2] for row in (header, *body)]


def parameter_row(name):
    parameter = built_in().parameters[name]
    default = "" if parameter.default is None else as_text(parameter.default)
    unsaid = any(each not in parameter.summary for each in parameter.choices)
    return f"`{name}`", default, parameter.summary + (f" ({', '.join(parameter.choices)})" if unsaid else "")


def quantity_rows(body):
    found = [("Name", "What it is")]
    for measures, group in itertools.groupby(sorted(body, key=lambda row: row[3]), key=lambda row: row[3]):
        found += [("", f"**Of {measures}**"), *((f"`{name}`", summary) for name, summary, *_ in group)]
    return found


def refreshed(text):
    def api(match):
        return "".join([match[1], *(api_entry(name) + "\n" for name in match[2].split()), match[3]])

    return _API.sub(api, with_tables(text, rows))


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
