"""Keeps real values from the model: finding them, their tokens, and the vault that holds them."""
