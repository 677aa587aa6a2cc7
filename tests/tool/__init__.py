"""Tests of all that surrounds the profiles: the container, files, the API and the commands."""
