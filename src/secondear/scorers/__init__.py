"""The measures, rules and judges that give a conversation its scores."""
