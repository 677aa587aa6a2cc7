"""Builds the model file from freely licensed audio. Nothing here is needed to run the codec."""
