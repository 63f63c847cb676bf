"""Telling the voices of a mixed recording apart."""
