"""A user's project on disk: chart, values, node files, facts and patches."""
