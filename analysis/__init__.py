"""Import, statistics, fitting, comparison, figures and reports."""
