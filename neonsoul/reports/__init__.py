"""Reports for a reviewer: a pull-request comment, an offline page, and the graph for other tools."""
