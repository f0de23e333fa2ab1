"""From rules to the tables that the chart kernels read."""
