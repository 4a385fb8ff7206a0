"""The scikit-learn classes: each is a choice of sets, regulariser and proposals for the engine."""
