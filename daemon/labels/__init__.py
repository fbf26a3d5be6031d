"""People's labels: the store, its one writer, and exports."""
