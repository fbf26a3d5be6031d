"""Imitation: cloning, noise injection, DAgger, replay labelling and takeover."""
