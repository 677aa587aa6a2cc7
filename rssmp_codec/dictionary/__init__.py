"""The multiscale MDCT and its seeded shifts."""
