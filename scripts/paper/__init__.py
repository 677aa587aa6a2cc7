"""The experiments of the paper. Run `python -m scripts.paper --help`."""
