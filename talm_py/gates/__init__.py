"""The checks between a composed config and a live node. None of them dials."""
