"""BEAGLE: context and order as sums of dense environment vectors."""
