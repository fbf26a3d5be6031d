"""The daemon, the trainer processes that it owns, and the run folder."""
