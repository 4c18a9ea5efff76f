"""Files into a scope, and a scope into a file."""

from runbook.ingest.exporting import export
from runbook.ingest.files import ingest
from runbook.ingest.report import Report
from runbook.ingest.walk import check_paths

__all__ = ["Report", "check_paths", "export", "ingest"]
