"""The HTTP server. Routes under /api/v1 are public; those under /api/private only feed the pages."""
