"""From YAML to a validated sweep."""
