"""Pictures, the HTML viewer and videos."""
