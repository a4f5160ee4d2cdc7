"""weightcrawl's own signals. They have no arguments."""

# Sent before the spider is closed early or on completion. Receivers cancel their pending work.
close_requested = object()

# Sent when the spider's start() has yielded its last request.
start_exhausted = object()
