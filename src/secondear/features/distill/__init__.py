"""Labels, and the small judges that are trained on them."""
