"""The feature's statistics. Nothing here touches the store."""
