"""Burke & Gray's (1997) study run again, and instance-based learning at Gonzalez & Martin's (2011) five levels."""

from analysis.replication.report import FILES, replication_report
from analysis.replication.study import ReplicationSettings
from analysis.replication.tables import Replication, replicate

Study = ReplicationSettings  # Its name in the manual of 0.1.0

__all__ = ["FILES", "Replication", "ReplicationSettings", "Study", "replicate", "replication_report"]
