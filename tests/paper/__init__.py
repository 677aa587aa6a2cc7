"""The paper's coder, pursuits and experiments."""
