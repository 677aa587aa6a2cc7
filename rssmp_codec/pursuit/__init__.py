"""The searches that choose atoms."""
