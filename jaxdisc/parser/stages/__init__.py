"""The kinds of stage. Each takes a chart and gives a better one."""
