"""The slalom study: the published lesson reproduced, and then ACRES' methods on the same bench."""
