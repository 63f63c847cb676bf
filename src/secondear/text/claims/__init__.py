"""What an agent says and does, checked against what it was told and what its tools did."""
