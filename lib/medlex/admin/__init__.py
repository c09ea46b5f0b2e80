"""These commands look after the warehouse and the machine: runs, doctor, demo, compact, backup, forget and rename."""
