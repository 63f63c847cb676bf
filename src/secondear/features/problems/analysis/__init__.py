"""How conversations are grouped. Nothing here touches the store."""
