"""Evaluating models and analyses against gold data and test items."""
