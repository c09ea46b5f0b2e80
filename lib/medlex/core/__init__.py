"""What every layer uses: errors, settings, fingerprints, arrays and the safe writing of files. Nothing needs Spark."""
