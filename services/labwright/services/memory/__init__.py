"""Distils lessons from each study, and recalls them for later ones."""
