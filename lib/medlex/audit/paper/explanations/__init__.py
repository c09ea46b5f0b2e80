"""What the correctly predicted items of each cluster and group have in common."""
