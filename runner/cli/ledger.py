"""The command `claims`."""

import collections
import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from runner.cli.app import JSON, argument, command, option
from runner.cli.testing import JOB

if TYPE_CHECKING:
    from runner.claims.claim import Entry


@command(
    JOB,
    argument(
        "name", str, "[ID]", "One claim, to show in full, or one paper: discrepancy or wide-gaps.", None
    ),
    option("--plot", Path, "FILE", "Where one claim's picture goes. By default, in results/claims/."),
    JSON,
)
def claims(name: str | None, plot: Path | None, as_json: bool) -> None:
    """Test the claims of the two papers, and say which hold."""
    from runner.analysis.markup import hanging
    from runner.claims.ledger import CLAIMS, entries

    width = min(shutil.get_terminal_size().columns, 120)
    if as_json:
        print(json.dumps([entry.to_json() for entry in entries(name)]))
    elif name is None or any(key.startswith(f"{name}/") for key in CLAIMS):
        counts: collections.Counter[str] = collections.Counter()
        for entry in entries(name):
            counts[entry.status] += 1
            lead = f"{entry.claim.id:<37}{entry.status:<17}"
            print(hanging(lead, entry.claim.statement, max(width, 100)), flush=True)
        print(f"\n{', '.join(f'{count} {status}' for status, count in counts.most_common())}.")
        print(
            "`holds` needs a known proof as well as a search that finds nothing. `agrees` is a failure that "
            "the paper itself states.\nThe verdicts are on the arXiv preprints. `axiomsweep claims ID` gives "
            "the place, the premises and the evidence."
        )
    else:
        for entry in entries(name):
            _in_full(entry, width)
            _draw(entry, plot or Path("results", "claims", f"{entry.claim.id.replace('/', '-')}.png"))


def _in_full(entry: "Entry", width: int) -> None:
    from runner.analysis.markup import hanging

    claim = entry.claim
    sections = {
        "Statement": [claim.statement],
        "Place": [f"{claim.place}, in {claim.version}."],
        "Premises": [f"{number}. {each.text}" for number, each in enumerate(claim.premises, 1)],
        "Reading": [claim.reading],
        "Evidence": [str(each) for each in entry.published],
        "Proof": [claim.proof],
        "Ours": [claim.correction, *map(str, entry.corrected)],
        "In full": [claim.proved_in and f"docs/proofs.md#{claim.proof_anchor}"],
        "Remark": [claim.remark],
    }
    print(f"{claim.id}: {entry.status}\n")
    for heading, lines in sections.items():
        for number, line in enumerate(filter(None, lines)):
            print(hanging(f"{'' if number else heading:<11}", line, width))


def _draw(entry: "Entry", path: Path) -> None:
    if entry.picture:
        from runner.analysis.pictures.points import Panel, draw_panels
        from runner.analysis.pictures.style import save_picture

        panels = [Panel(title, each.batch, each.labels[0]) for title, each in entry.picture]
        save_picture(draw_panels(panels, f"{entry.claim.id}: {entry.claim.statement}"), path)
        print(f"{'Picture':<11}{path}")
