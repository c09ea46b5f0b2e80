"""Commands about the warehouse and the machine: runs, doctor, demo, compaction and backups."""
