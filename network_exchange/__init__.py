"""Burke & Gray's four-seat exchange network, at any of the five information levels. An oTree app."""
