"""Learners, and the networks and curriculum that they share."""
