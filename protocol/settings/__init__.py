"""Every setting, with its one default, its range and its meaning."""
