"""Checks of a result: against rivals without a form, held-out data and a known tree."""
