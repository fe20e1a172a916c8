"""From a cube to tables, figures and verdicts."""
