"""Running Helm: fetching and rendering charts, and managing releases."""
