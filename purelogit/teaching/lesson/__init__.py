"""The lesson: one offline HTML page that steps through the textbook updates."""
