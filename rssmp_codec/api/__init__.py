"""The calls that the package offers, and that the command line is made of."""
