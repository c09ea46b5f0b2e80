"""The Spark session, table declarations, Delta access and the run ledger."""
