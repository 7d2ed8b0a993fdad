"""EvoScientist's protocol: from a question to ideas, a proposal and experiments."""
