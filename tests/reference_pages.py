"""The manual's tables that follow from the code. `python -m tests.reference_pages` rewrites them."""

import re
from pathlib import Path

from runner.claims.ledger import entries
from runner.measures.catalogue import built_in
from runner.spec.reference import method_rows, parameter_rows

DOCS = Path(__file__).parent.parent / "docs"
_TABLE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def rows(name):
    if name == "claims":
        found = [
            (f"`{each.claim.id}`", each.status, each.claim.statement, each.claim.correction)
            for each in entries()
        ]
        return [("Claim", "Status", "Statement, in our words", "Our correction"), *found]
    header, *body = parameter_rows(built_in()) if name == "parameters" else method_rows(built_in(), name)
    return [header, *((f"`{first}`", *rest) for first, *rest in body)]


def refreshed(text):
    def table(match):
        header, *body = rows(match[2])
        lines = [
            "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n"
            for row in (header, ["---"] * len(header), *body)
        ]
        return "".join([match[1], *lines, match[3]])

    return _TABLE.sub(table, text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
