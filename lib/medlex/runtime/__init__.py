"""The Spark session, Java, the jars, and what a given Spark can do."""
