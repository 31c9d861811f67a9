"""Cancelling, holding, releasing and cleaning."""
