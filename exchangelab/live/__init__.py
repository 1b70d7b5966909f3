"""The live lab: everything that the two oTree apps share."""
