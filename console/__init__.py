"""The terminal console. It knows the protocol, and nothing of any task or learner."""
