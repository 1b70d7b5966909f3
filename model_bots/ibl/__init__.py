"""Instance-based learning (Gonzalez & Martin 2011)."""
