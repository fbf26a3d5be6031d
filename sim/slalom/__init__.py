"""The slalom: a two-link arm carries a cup between posts. It is the bench for learning from labels."""
