"""What the audit measures: patients, wording, clusters, predictability and findings."""
