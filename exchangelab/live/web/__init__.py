"""Pages, sockets and admin routes on oTree's server."""
